"""The monitor's guidance: it follows the band, and works out the advice off the node's thread."""

import math
import threading
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock
from rclpy.node import Node
from rclpy.parameter import Parameter
from std_msgs.msg import Header

from geoentropy_ros import msg
from geoentropy_ros.display import coach
from geoentropy_ros.display.bands import Target, band_like, parse_band
from geoentropy_ros.display.painter import Painter
from geoentropy_ros.entropy.guidance.band import Band
from geoentropy_ros.entropy.guidance.forecast import miss_m
from geoentropy_ros.errors import UserError
from geoentropy_ros.nodes import guidance_messages, topics
from geoentropy_ros.nodes.spin import declare

BAND = topics.Topic(f"{topics.NAMESPACE}/band", msg.Band, latched=True)
GUIDANCE = topics.Topic(f"{topics.NAMESPACE}/guidance", msg.Guidance, latched=True)
SUGGESTION = topics.Topic(f"{topics.NAMESPACE}/suggestion", msg.Suggestion, latched=True)


class Guide:
    """Publishes the advice, and calls `on_advice` and `on_phases` from a thread of its own.

    A band is shared over a topic, so that every monitor shows the same, whichever was given it.
    """

    def __init__(
        self,
        node: Node,
        on_phases: Callable[[], None],
        on_advice: Callable[[msg.Guidance], None],
    ) -> None:
        wanted = parse_band(
            declare(node, "band", "", "Target H_G: a number, LOW..HIGH, or a data set to be like.")
        )
        self.phases: Sequence[tuple[coach.Phase, Band]] = ()  # empty without a band that fits
        self._on_phases, self._on_advice = on_phases, on_advice
        self._history = msg.History()
        self._target, self._target_stamp = Target(), (0, 0)
        self._reading: object = None  # stands for the latest request to read a data set
        self._notice = ""  # about that request
        self._misses_m: dict[tuple[str, str], float] = {}  # by episode and phase
        self._band, self._guidance = BAND.publisher(node), GUIDANCE.publisher(node)
        self._worker = Painter()
        BAND.subscribe(node, self._on_band)
        node.add_on_set_parameters_callback(self._on_parameters)
        if wanted != Target():
            self._set(wanted)

    def on_history(self, history: msg.History) -> None:
        self._history = history
        self._worker.request(self._advise)

    def on_transit(self, transit: msg.Transit, plan: coach.Plan | None) -> None:
        """Note how closely the operator has followed the path that was on show."""
        name, driven = transit.provisional.name, _points(transit)
        if (
            plan
            and plan.path is not None
            and plan.phase.name == name
            and len(driven) == len(plan.path)
        ):
            self._misses_m[transit.episode, name] = miss_m(plan.path, driven)

    def close(self) -> None:
        self._reading = None
        self._worker.close()

    def _on_parameters(self, parameters: list[Parameter]) -> SetParametersResult:
        try:
            for parameter in parameters:
                if parameter.name == "band":
                    self._set(parse_band("" if parameter.value is None else str(parameter.value)))
        except UserError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _set(self, wanted: Target | Path) -> None:
        self._reading, self._notice = wanted, ""
        header = Header(stamp=Clock().now().to_msg())
        if isinstance(wanted, Target):
            self._band.publish(guidance_messages.band_message(header, wanted))
            return
        self._notice = f"No advice yet: still reading {wanted} for the band."
        self._band.publish(guidance_messages.band_message(header, Target()))
        threading.Thread(target=self._read, args=[wanted], name="band", daemon=True).start()

    def _read(self, path: Path) -> None:
        try:
            target, notice = band_like(path), ""
        except (UserError, OSError) as error:
            target, notice = Target(), f"No advice: {error}"
        if self._reading is path:
            self._set(target)
            self._notice = notice
            self._worker.request(self._advise)

    def _on_band(self, band: msg.Band) -> None:
        stamp = band.header.stamp.sec, band.header.stamp.nanosec
        if stamp >= self._target_stamp:
            self._target, self._target_stamp = guidance_messages.target_of(band), stamp
            self._worker.request(self._advise)

    def _misses_of(self, phase: coach.Phase) -> list[float]:
        keys = ((episode, phase.name) for episode in phase.episodes)
        return [self._misses_m[key] for key in keys if key in self._misses_m]

    def _advise(self) -> None:
        history, target = self._history, self._target
        phases = [coach.Phase.of(phase, history) for phase in history.phases]
        bands: Sequence[Band] = ()
        problem = "" if target.text else self._notice
        try:
            if any(len(phase.transits) for phase in phases):
                names = [phase.name for phase in phases]
                bands = target.bands_for(names, history.frame, history.waypoints)
        except UserError as error:
            problem = str(error)
        self.phases = list(zip(phases, bands, strict=False))
        self._on_phases()  # the next path does not wait for the forecast

        outlooks = [
            coach.outlook(phase, band, self._misses_of(phase)) for phase, band in self.phases
        ]
        curation = coach.quicker_curation(phases, outlooks)
        guidance = msg.Guidance(
            header=history.header,
            band=target.text,
            phases=[guidance_messages.outlook_message(outlook) for outlook in outlooks],
            problem=problem,
            curate_keep=curation.keep if curation else 0,
            curate_h_g=curation.h_g if curation else math.nan,
            operators=guidance_messages.operator_messages(phases),
        )
        self._guidance.publish(guidance)
        self._on_advice(guidance)


def present(status: msg.Status, transits: Sequence[msg.Transit], phases: int) -> coach.Present:
    """Where things stand, given the finished transits of the episode under way."""
    phase, start = 0, None
    if status.recording and len(status.trail) >= 3:
        start = np.array(status.trail[:3], dtype=float)
    if done := [transit for transit in transits if transit.path]:
        last = max(done, key=lambda transit: transit.provisional.index)
        phase, start = last.provisional.index + 1, _points(last)[-1]
    if phase >= phases:  # the task is done, so the next episode's first comes next
        phase, start = 0, None
    return coach.Present(phase, start, np.array(status.hand), np.array(status.target))


def _points(transit: msg.Transit) -> np.ndarray:
    return np.array([(point.x, point.y, point.z) for point in transit.path])

"""The monitor's guidance as messages."""

from collections.abc import Sequence

import numpy as np
from geometry_msgs.msg import Point
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from geoentropy_ros import msg
from geoentropy_ros.display.bands import Target
from geoentropy_ros.display.coach import Outlook, Phase, Plan
from geoentropy_ros.entropy.guidance.band import Band


def band_message(header: Header, target: Target) -> msg.Band:
    return msg.Band(
        header=header,
        text=target.text,
        low=[float(band.low) for band in target.bands],
        high=[float(band.high) for band in target.bands],
        phases=target.phases,
        frame=target.frame,
        waypoints=target.waypoints,
    )


def target_of(band: msg.Band) -> Target:
    bands = tuple(map(Band, band.low, band.high))
    return Target(band.text, bands, tuple(band.phases), band.frame, band.waypoints)


def outlook_message(outlook: Outlook) -> msg.PhaseGuidance:
    return msg.PhaseGuidance(
        name=outlook.name,
        advice=outlook.advice.value,
        band=np.array([outlook.band.low, outlook.band.high]),
        h_g_corrected=float(outlook.h_g_corrected),
        episodes_to_go=outlook.episodes_to_go,
        note=outlook.note,
    )


def operator_messages(phases: Sequence[Phase]) -> list[msg.OperatorEntropy]:
    if len({name for phase in phases for name in phase.operators}) < 2:
        return []
    return [
        msg.OperatorEntropy(
            operator_name=group.label,
            phase=phase.name,
            n=group.n,
            h_g=float(group.estimate.value if np.isfinite(group.estimate.value) else np.nan),
            h_g_corrected=float(group.estimate.corrected),
            interval=np.array(group.estimate.interval),
            other_route=group.other_route,
        )
        for phase in phases
        for group in phase.by_operator()
    ]


def suggestion_message(header: Header, plan: Plan | None) -> msg.Suggestion:
    if plan is None or plan.path is None:
        return msg.Suggestion(header=header)
    path = [Point(x=x, y=y, z=z) for x, y, z in plan.path.tolist()]
    return msg.Suggestion(header=header, phase=plan.phase.name, path=path)


def image_message(header: Header, rgb: np.ndarray) -> Image:
    height, width, _ = rgb.shape
    image = Image(header=header, height=height, width=width, encoding="rgb8", step=3 * width)
    image.data.frombytes(rgb.tobytes())
    return image

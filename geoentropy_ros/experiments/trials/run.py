"""Leading the operator through the trials. The arm moves only on a key."""

import time
from collections.abc import Mapping
from typing import NamedTuple, Protocol

from geoentropy_ros.control.loop import DONE
from geoentropy_ros.errors import UserError
from geoentropy_ros.experiments.trials.log import Log, Outcome
from geoentropy_ros.experiments.trials.plan import Checkpoint, Trial, check_unchanged

_LOAD_MARGIN = 1.25
_HOME, _OPEN, _CLOSED = DONE["returning"], DONE["releasing"], DONE["gripping"]


class RefusedError(UserError):
    """A node would not do something, and nothing has changed."""


class Motion(NamedTuple):
    stop_reason: str
    duration_s: float
    underruns: int


class Bench(Protocol):
    """The arm, the recorder and the operator's terminal."""

    def say(self, text: str) -> None: ...

    def ask(self, choices: Mapping[str, str]) -> str:
        """Offer keys with their meanings, and wait for one. Keys typed ahead do not count."""

    def wait(self, seconds: float) -> None: ...

    def load(self, checkpoint: str) -> None: ...

    def move(self, action: str) -> Motion:
        """`start`, `return`, `release` or `grip`, until the arm stands again. Any key stops it."""

    def lay_out(self, placement: int) -> bool:
        """Whether that could be done without the operator."""

    def begin_episode(self) -> str: ...

    def end_episode(self, outcome: Outcome) -> None: ...


class Run:
    def __init__(self, log: Log, bench: Bench, operator: str = "") -> None:
        self._log, self._bench, self._operator = log, bench, operator
        self._plan = log.history.plan
        self._load_s = 0.0

    def lead(self) -> None:
        """Go on until the plan is finished or the operator quits."""
        self._bench.say("Checking the checkpoints...")
        for _ in range(2):  # the first load may compile it
            self._load_s = max(self._load(each, blind=False) for each in self._plan.checkpoints)
        history = self._log.history
        while trial := history.next_trial() or self._reopened():
            self._bench.say(f"\nTrial {trial.number} of {len(history.trials)}")
            try:
                if (key := self._prepare_arm() or self._try(trial)) == "q":
                    return
                if key == "u":
                    self._rejudge()
            except RefusedError as refusal:
                self._bench.say(f"  {refusal}")
            finally:
                self._log.void_unfinished("its run was ended")

    def _reopened(self) -> Trial | None:
        """The last verdict can be changed too. If it becomes void, its trial comes again."""
        while self._log.history.next_trial() is None:
            self._bench.say("\nThat was the last trial.")
            if self._bench.ask({"q": "finish", **self._undo_offer()}) == "q":
                break
            self._rejudge()
        return self._log.history.next_trial()

    def _load(self, checkpoint: Checkpoint, *, blind: bool = True) -> float:
        """Returns the seconds that it took."""
        check_unchanged(self._plan)
        began = time.monotonic()
        try:
            self._bench.load(checkpoint.folder)
        except RefusedError as refusal:
            cause = "Run this again to learn why." if blind else refusal
            raise UserError(f"act_policy did not load a checkpoint. {cause}") from None
        return time.monotonic() - began

    def _prepare_arm(self) -> str:
        """Returns the key that cut this short, if any.

        The start pose is always the first checkpoint's, as each one's own would give it away.
        """
        self._load(self._plan.checkpoints[0])
        missing = {_HOME, {"open": _OPEN, "closed": _CLOSED, None: _HOME}[self._plan.start_grip]}
        while missing:
            opening = {"o": "open the gripper"} if missing - {_HOME} else {}
            opening |= {"c": "close it"} if _CLOSED in missing else {}
            returning = {"h": "to the start pose"} if _HOME in missing else {}
            key = self._bench.ask({**opening, **returning, **self._undo_offer(), "q": "quit"})
            if key in ("u", "q"):
                return key
            try:
                reason = self._bench.move(
                    {"o": "release", "c": "grip", "h": "return"}[key]
                ).stop_reason
                missing.discard(reason)
                self._bench.say(f"  Standing: {reason}.")
            except RefusedError as refusal:
                self._bench.say(f"  {refusal}")
        return ""

    def _try(self, trial: Trial) -> str:
        """Returns the key that cut this short, if any."""
        bench, log = self._bench, self._log
        if bench.lay_out(trial.placement):
            bench.say(f"  Placement {trial.placement} is laid out.")
        else:
            bench.say(f"  Set up placement {trial.placement}, and stand clear.")
        if len(self._plan.checkpoints) > 1:  # each seems to take as long to load as the slowest
            took_s = self._load(self._plan.checkpoints[trial.checkpoint])
            bench.wait(_LOAD_MARGIN * self._load_s - took_s)
            self._load_s = max(self._load_s, took_s)
        if (key := bench.ask({"g": "go", "b": "back", "q": "quit"})) != "g":
            return key

        episode = bench.begin_episode()
        log.add("started", trial=trial.number, episode=episode, operator=self._operator or None)
        try:
            motion = bench.move("start")
        except RefusedError as refusal:
            log.void_unfinished(f"it did not start: {refusal}")
            bench.end_episode("void")
            raise
        log.add("stopped", trial=trial.number, **motion._asdict())
        bench.say(f"  Standing after {motion.duration_s:.1f} s: {motion.stop_reason}.")
        # The verdict first: an episode that a crash cuts short can still be restored.
        outcome, words = self._judge("judged", trial.number)
        bench.end_episode(outcome)
        fate = "It will come again" if outcome == "void" else f"Saved as episode {episode}"
        bench.say(f"  {words}. {fate}.")
        return ""

    def _undo_offer(self) -> dict[str, str]:
        return {"u": "change the last verdict"} if self._log.history.changeable() else {}

    def _rejudge(self) -> None:
        last = self._log.history.attempts[-1]
        self._bench.say(f"  Trial {last.trial} was judged: {last.outcome}. What was it?")
        _, words = self._judge("rejudged", last.trial)
        self._bench.say(f"  {words}.")

    def _judge(self, event: str, trial: int | None) -> tuple[Outcome, str]:
        """Ask for a verdict and log it. Returns it, also in words."""
        phases = {str(key): phase for key, phase in enumerate(self._plan.phases, 1)}
        failures = {key: f"failed: {phase}" for key, phase in phases.items()}
        choices = {"s": "success", **failures, "f": "failed otherwise", "v": "void"}
        key = self._bench.ask(choices)
        outcome: Outcome = "success" if key == "s" else "void" if key == "v" else "failure"
        self._log.add(event, trial=trial, outcome=outcome, phase=phases.get(key))
        return outcome, choices[key].capitalize()

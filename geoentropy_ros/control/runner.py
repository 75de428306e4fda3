"""Asking a policy for chunks, and giving the action that belongs to each moment."""

from collections.abc import Callable, Mapping
from concurrent.futures import Executor, Future
from dataclasses import dataclass

import numpy as np

from geoentropy_ros.control.limits import Fault
from geoentropy_ros.policy.ensemble import TemporalEnsemble

Predict = Callable[[Mapping[str, np.ndarray], np.ndarray], np.ndarray]

_FIRST_CHUNK_S = 5.0
_UNDERRUN_S = 1.0
_FADE_S = 0.2


@dataclass(frozen=True)
class Observation:
    t: float  # when it was made, on the control loop's clock
    state: np.ndarray  # (8,) at that time
    images: Callable[[], Mapping[str, np.ndarray]]  # decoded only if the policy is asked


class PolicyRunner:
    """With a `worker`, inference runs there and no call waits for it. Without, it runs inline."""

    def __init__(self, predict: Predict, rate_hz: float, worker: Executor | None = None) -> None:
        self._predict, self._rate_hz, self._worker = predict, rate_hz, worker
        self.reset(0.0)

    def reset(self, now: float) -> None:
        """Forget all that was predicted, including an answer that is still to come."""
        self._ensemble = TemporalEnsemble(self._rate_hz, fade_s=_FADE_S)
        self._pending: Future[np.ndarray] | None = None
        self._asked_about = -np.inf
        self._due_by = now + _FIRST_CHUNK_S
        self.chunk: np.ndarray | None = None  # the latest
        self.underruns = 0  # control periods for which no chunk had an action

    def action(self, now: float, observation: Observation) -> np.ndarray | None:
        """The blended action for now, or None while there is none."""
        self._collect()
        if not self._pending and observation.t - self._asked_about > 0.9 / self._rate_hz:
            self._ask(observation)
            self._collect()
        # A chunk's first row is where the hand should be one period later, so it is sent now.
        action = self._ensemble.action_at(now + 1 / self._rate_hz)
        if action is not None:
            self._due_by = now + _UNDERRUN_S
        elif now > self._due_by:
            raise Fault("inference takes longer than the policy's chunk of actions lasts")
        elif self.chunk is not None:
            self.underruns += 1
        return action

    def _ask(self, observation: Observation) -> None:
        def predict() -> np.ndarray:
            return self._predict(observation.images(), observation.state)

        self._asked_about = observation.t
        if self._worker:
            self._pending = self._worker.submit(predict)
        else:
            self._pending = Future()
            self._pending.set_result(predict())

    def _collect(self) -> None:
        if self._pending and self._pending.done():
            answer, self._pending = self._pending, None
            chunk = np.asarray(answer.result(), float)
            if chunk.ndim != 2 or chunk.shape[1] != 8 or not np.isfinite(chunk).all():
                raise Fault("the policy gave an action that is not finite")
            self.chunk = chunk
            self._ensemble.add(self._asked_about, chunk)

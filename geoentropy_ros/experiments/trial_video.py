"""A video of simulated trials, with the cameras side by side."""

from pathlib import Path

import av
import cv2
import numpy as np

from geoentropy_ros.errors import UserError
from geoentropy_ros.sim.simulation import CAMERA_RATE_HZ, CAMERAS, CONTROL_RATE_HZ, Simulation

_SIZE = 256
_SUFFIXES = (".mp4", ".mkv", ".mov")
_WHITE, _GREEN, _RED = (255, 255, 255), (90, 255, 90), (255, 70, 70)


class TrialVideo:
    """A watcher for `run_trials`. Each trial ends on a second that shows its verdict."""

    def __init__(self, file: Path) -> None:
        if file.suffix.lower() not in _SUFFIXES:
            raise UserError(f"The video's name must end in {', '.join(_SUFFIXES)}: {file}")
        if file.exists():
            raise UserError(f"{file} exists. Remove it, or give the video another name.")
        file.parent.mkdir(parents=True, exist_ok=True)
        self._container = av.open(str(file.absolute()), "w")
        self._stream = self._container.add_stream(
            "h264", rate=CAMERA_RATE_HZ, options={"preset": "veryfast"}
        )
        self._stream.width, self._stream.height = len(CAMERAS) * _SIZE, _SIZE

    def __call__(self, simulation: Simulation, trial: int) -> None:
        caption = f"trial {trial + 1}  {simulation.time:.1f} s"
        if simulation.succeeded():
            self._add(simulation, f"{caption}  success", _GREEN, frames=CAMERA_RATE_HZ)
        elif simulation.time >= simulation.task.time_limit_s:
            self._add(simulation, f"{caption}  failure", _RED, frames=CAMERA_RATE_HZ)
        elif round(simulation.time * CONTROL_RATE_HZ) % (CONTROL_RATE_HZ // CAMERA_RATE_HZ) == 0:
            self._add(simulation, caption, _WHITE, frames=1)

    def close(self) -> None:
        self._container.mux(self._stream.encode())
        self._container.close()

    def _add(self, simulation: Simulation, text: str, rgb: tuple[int, ...], frames: int) -> None:
        picture = np.hstack(list(simulation.images(_SIZE).values()))
        picture[:24] //= 3
        cv2.putText(picture, text, (8, 17), cv2.FONT_HERSHEY_SIMPLEX, 0.5, rgb, 1, cv2.LINE_AA)
        for _ in range(frames):
            self._container.mux(self._stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))

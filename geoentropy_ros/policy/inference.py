"""Running a checkpoint: images and a pose in, a chunk of poses out."""

import importlib.util
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np

from geoentropy_ros.episodes.config import suggest
from geoentropy_ros.errors import UserError, needs_extra
from geoentropy_ros.policy.observation import QUATERNION, Normaliser, prepare_image
from geoentropy_ros.policy.spec import POSE_SIZE, PolicySpec

# The network: (1, cameras, H, W, 3) uint8 images and a (1, 8) state to (1, chunk, 8) outputs.
Engine = Callable[[np.ndarray, np.ndarray], np.ndarray]
ENGINES = ("auto", "openvino", "cuda", "torch")


class Policy:
    """Keeps nothing from one call to the next. Call it from one thread at a time."""

    def __init__(self, spec: PolicySpec, network: Engine, engine: str) -> None:
        self.spec, self.engine, self.network = spec, engine, network
        self._normaliser = Normaliser(spec.statistics, spec.architecture.relative_actions)

    def predict(self, images: Mapping[str, np.ndarray], state: np.ndarray) -> np.ndarray:
        """(chunk, 8) actions, of which row k is for (k + 1) / rate_hz after the observation.

        Args:
            images: (H, W, 3) uint8 RGB of any size, by camera name.
            state: x y z qx qy qz qw closure, like each action.
        """
        state = np.asarray(state, float)
        if state.shape != (POSE_SIZE,) or not (
            np.isfinite(state).all() and state[QUATERNION].any()
        ):
            raise UserError(f"The state must be a finite x y z qx qy qz qw closure, not {state}.")
        prepared = np.stack([self._image(images, name) for name in self.spec.cameras])
        outputs = self.network(prepared[None], self._normaliser.state(state[None]))
        return self._normaliser.actions(state, outputs[0])

    def _image(self, images: Mapping[str, np.ndarray], name: str) -> np.ndarray:
        if name not in images:
            given = ", ".join(images) or "none"
            raise UserError(f"The policy needs the camera '{name}', and was given: {given}.")
        image = images[name]
        if image.dtype != np.uint8 or image.shape[2:] != (3,) or not image.size:
            raise UserError(
                f"Camera '{name}' must give (H, W, 3) uint8 RGB, not {image.shape} {image.dtype}."
            )
        return prepare_image(image, self.spec.image_size)


def load_policy(folder: Path | str, engine: str = "auto") -> Policy:
    """Check a checkpoint and make it ready to run. `torch` is the plain reference on a CPU."""
    if engine not in ENGINES:
        raise UserError(f"There is no engine '{engine}'. {suggest(engine, ENGINES)}")
    with needs_extra("train"):
        from geoentropy_ros.policy.checkpoint import read_record, verified_path

        folder = Path(folder).expanduser()
        record = read_record(folder)
        spec, weights = record.run.spec, verified_path(folder, record.weights)
        engine = _best_engine() if engine == "auto" else engine
        if engine == "openvino":
            from geoentropy_ros.policy.openvino_engine import openvino_engine

            network = openvino_engine(spec, weights, record.weights.sha256)
        else:
            from geoentropy_ros.policy.torch_engine import torch_engine

            network = torch_engine(spec, weights, "cuda" if engine == "cuda" else "cpu")
    return Policy(spec, network, engine)


def probe_inputs(spec: PolicySpec) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    images = rng.integers(256, size=(1, len(spec.cameras), *spec.image_size, 3), dtype=np.uint8)
    return images, rng.standard_normal((1, POSE_SIZE), np.float32)


def _best_engine() -> str:
    if Path("/dev/nvidiactl").exists():  # else torch, which is slow to import, need not be asked
        import torch

        if torch.cuda.is_available():
            return "cuda"
    return "openvino" if importlib.util.find_spec("openvino") else "torch"

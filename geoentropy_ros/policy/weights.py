"""Building a network, and filling it from a checkpoint or from ImageNet."""

import hashlib
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

from geoentropy_ros.errors import UserError
from geoentropy_ros.policy.act import Act
from geoentropy_ros.policy.checkpoint import Tensors, read_record, read_tensors, verified_path
from geoentropy_ros.policy.spec import Architecture, PolicySpec

HUB_BACKBONE = "timm/resnet18.a1_in1k"
_BACKBONE_FILE = "model.safetensors"

Initialiser = Callable[[Act], None]


def new_network(spec: PolicySpec, seed: int = 0) -> Act:
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        network = Act(spec.architecture, len(spec.cameras), spec.image_size)
    return network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]


def weights_of(network: torch.nn.Module) -> dict[str, np.ndarray]:
    return {name: value.cpu().numpy() for name, value in network.state_dict().items()}


def fill(network: torch.nn.Module, weights: Tensors, source: object) -> None:
    own = network.state_dict()
    for name, value in own.items():
        if name not in weights or weights[name].shape != value.shape:
            raise UserError(
                f"{source} does not fit the network: it has no '{name}' of shape "
                f"{tuple(value.shape)}. Give weights of the same architecture."
            )
    network.load_state_dict({name: torch.from_numpy(weights[name]) for name in own})


def from_checkpoint(folder: Path, architecture: Architecture, cameras: list[str]) -> Initialiser:
    """Start from a policy whose cameras may differ in name, number and size."""
    record = read_record(folder)
    if record.run.spec.architecture != architecture:
        raise UserError(f"{folder} was trained with another preset. Give the same --preset.")
    weights = read_tensors(verified_path(folder, record.weights))

    def initialise(network: Act) -> None:
        if "camera_tags" in weights:
            known = dict(zip(record.run.spec.cameras, weights["camera_tags"], strict=True))
            fresh = zip(cameras, weights_of(network)["camera_tags"], strict=True)
            weights["camera_tags"] = np.array([known.get(name, tag) for name, tag in fresh])
        fill(network, weights, folder)

    return initialise


def from_imagenet(folder: Path | None) -> Initialiser:
    path = _find_backbone(folder)
    weights = read_tensors(path)

    def initialise(network: Act) -> None:
        ours = {k: v for k, v in weights_of(network.backbone).items() if k.startswith("project")}
        fill(network.backbone, weights | ours, path)

    return initialise


def backbone_digest(folder: Path) -> str:
    return hashlib.sha256(_find_backbone(folder).read_bytes()).hexdigest()


def _find_backbone(folder: Path | None) -> Path:
    """The file of ImageNet's ResNet-18: the user's, or the model hub's."""
    if folder is not None:
        path = folder / _BACKBONE_FILE if folder.is_dir() else folder
        if not path.is_file():
            raise UserError(f"{path} does not exist. Copy it from the hub's {HUB_BACKBONE}.")
        return path
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(HUB_BACKBONE, _BACKBONE_FILE), str):
        return Path(cached)
    try:
        return Path(hf_hub_download(HUB_BACKBONE, _BACKBONE_FILE, token=False))
    except Exception as error:  # which kinds depends on the hub client's HTTP library
        raise UserError(
            f"Cannot download the ImageNet weights {HUB_BACKBONE} ({type(error).__name__}). "
            f"Check the network, or copy its {_BACKBONE_FILE} into a folder and give "
            "--backbone FOLDER, or use --preset small, which needs none."
        ) from error

"""Inference in plain torch: the reference on a CPU, and the path on a GPU."""

from pathlib import Path

import numpy as np
import torch

from geoentropy_ros.errors import UserError
from geoentropy_ros.policy.act import Act
from geoentropy_ros.policy.checkpoint import read_tensors
from geoentropy_ros.policy.inference import Engine, probe_inputs
from geoentropy_ros.policy.spec import PolicySpec
from geoentropy_ros.policy.weights import fill, new_network


def load_network(spec: PolicySpec, weights: Path) -> Act:
    network = new_network(spec)
    fill(network, read_tensors(weights), weights)
    return network.eval().requires_grad_(False)


def torch_engine(spec: PolicySpec, weights: Path, device: str) -> Engine:
    if device == "cuda" and not torch.cuda.is_available():
        raise UserError("torch finds no GPU. Choose the engine 'auto'.")
    network = load_network(spec, weights).to(device)

    @torch.inference_mode()
    def run(*inputs: np.ndarray) -> np.ndarray:
        return network(*(torch.from_numpy(x).to(device) for x in inputs)).cpu().numpy()

    # The first call is slow, and is better spent before an arm waits for it.
    run(*probe_inputs(spec))
    return run

"""Inference on a CPU through OpenVINO. A model that was compiled before starts without torch."""

import io
import os
import sys
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from geoentropy_ros.cache import cache_path
from geoentropy_ros.errors import UserError
from geoentropy_ros.policy.inference import Engine, probe_inputs
from geoentropy_ros.policy.spec import PolicySpec

# Merely importing OpenVINO reports to an analytics service, unless its telemetry package cannot
# be imported: then it uses a stub that sends nothing.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import openvino  # noqa: E402

# The most that a compiled model may differ from torch, in standard deviations of an action.
_TOLERANCES = {"bf16": 3e-2, "int8": 3e-2, "f32": 1e-3}
_CACHED_MODELS = 16
# Pinned threads would take their cores from the control loop and the cameras.
_CONFIG = {"PERFORMANCE_HINT": "LATENCY", "ENABLE_CPU_PINNING": False}


def openvino_engine(spec: PolicySpec, weights: Path, weights_digest: str) -> Engine:
    core = openvino.Core()
    machine = [
        core.get_property("CPU", key) for key in ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES")
    ]
    shapes = spec.architecture, len(spec.cameras), spec.image_size
    heavy = spec.architecture.backbone == "resnet18"
    precisions = [*(p for p in ("bf16", "int8") if heavy and p.upper() in machine[1]), "f32"]
    compiler = openvino.__version__, machine, precisions
    cached = cache_path("compiled", weights_digest, shapes, compiler)
    config = _CONFIG | {"INFERENCE_NUM_THREADS": 0 if heavy else 1}  # 0: all
    try:
        compiled = core.import_model(cached.read_bytes(), "CPU", config)
    except (OSError, RuntimeError):
        compiled = _compile(core, spec, weights, config, precisions)
        with suppress(OSError):  # without a cache, the next start is only slower
            _store(compiled, cached)
    request = compiled.create_infer_request()
    return lambda *inputs: request.infer(inputs, share_inputs=True)[0]


def _compile(
    core: Any, spec: PolicySpec, weights: Path, config: dict[str, Any], precisions: list[str]
) -> Any:
    """The model in the first precision that agrees with torch."""
    import torch

    from geoentropy_ros.policy import int8, winograd
    from geoentropy_ros.policy.backbones import use_convolution
    from geoentropy_ros.policy.torch_engine import load_network

    inputs = probe_inputs(spec)
    example = tuple(map(torch.from_numpy, inputs))
    for precision in precisions:
        network = load_network(spec, weights)
        expected = network(*example).numpy()
        if precision != "bf16":
            use_convolution(network, winograd.convolve_densely)
        if precision == "int8":
            int8.round_encoder(network)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # that a trace fixes the shapes, which is meant
            traced = torch.jit.trace(network, example, check_trace=False)
            shapes = [x.shape for x in inputs]
            model = openvino.convert_model(traced, example_input=example, input=shapes)
        floats = {"INFERENCE_PRECISION_HINT": "bf16" if precision == "bf16" else "f32"}
        compiled = core.compile_model(model, "CPU", config | floats)
        error = np.abs(compiled(inputs)[0] - expected).max()
        if error <= _TOLERANCES[precision]:
            return compiled
    raise UserError(f"OpenVINO differs from torch by {error:.2g}. Choose the engine 'torch'.")


def _store(compiled: Any, path: Path) -> None:
    from geoentropy_ros.durable import sync

    path.parent.mkdir(parents=True, exist_ok=True)
    for old in sorted(path.parent.iterdir(), key=os.path.getmtime)[: 1 - _CACHED_MODELS]:
        old.unlink()
    stream, partial = io.BytesIO(), path.with_suffix(f".{os.getpid()}")
    compiled.export_model(stream)
    partial.write_bytes(stream.getbuffer())
    sync(partial)
    partial.replace(path)

"""Inference on a CPU through OpenVINO. A model that was compiled before starts without torch."""

import io
import os
import sys
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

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


class _Compiled(NamedTuple):
    blob: np.ndarray  # of bytes
    precision: str
    expected: np.ndarray  # torch's outputs for the probe inputs


def openvino_engine(spec: PolicySpec, weights: Path, weights_digest: str) -> Engine:
    """The model in the first precision that agrees with torch, checked anew at every start."""
    core = openvino.Core()
    machine = [
        core.get_property("CPU", key) for key in ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES")
    ]
    shapes = spec.architecture, len(spec.cameras), spec.image_size
    heavy = spec.architecture.has_resnet
    precisions = [p for p in ("bf16", "int8") if heavy and p.upper() in machine[1]]
    cached = cache_path("compiled", weights_digest, shapes, openvino.__version__, machine)
    with suppress(Exception), np.load(cached) as file:  # if missing or damaged, it is made again
        stored = _Compiled(file["blob"], str(file["precision"]), file["expected"])
        if engine := _agreeing_engine(core, spec, stored):
            return engine
    for precision in (*precisions, "f32"):
        compiled = _compile(core, spec, weights, precision)
        if engine := _agreeing_engine(core, spec, compiled):
            with suppress(OSError):  # without a cache, the next start is only slower
                _store(compiled, cached)
            return engine
    raise UserError("OpenVINO's actions differ from torch's. Choose the engine 'torch'.")


def _config(spec: PolicySpec, precision: str) -> dict[str, object]:
    """An import needs it too: a blob does not keep its precision, and the default may be bf16."""
    return {
        "PERFORMANCE_HINT": "LATENCY",
        "ENABLE_CPU_PINNING": False,  # it would take cores from the control loop and the cameras
        "INFERENCE_NUM_THREADS": 0 if spec.architecture.has_resnet else 1,  # 0: all
        "INFERENCE_PRECISION_HINT": "bf16" if precision == "bf16" else "f32",
    }


def _agreeing_engine(core: Any, spec: PolicySpec, compiled: _Compiled) -> Engine | None:
    model = core.import_model(compiled.blob.tobytes(), "CPU", _config(spec, compiled.precision))
    request = model.create_infer_request()

    def engine(*inputs: np.ndarray) -> np.ndarray:
        return request.infer(inputs, share_inputs=True)[0]

    error = np.abs(engine(*probe_inputs(spec)) - compiled.expected).max()
    return engine if error <= _TOLERANCES[compiled.precision] else None


def _compile(core: Any, spec: PolicySpec, weights: Path, precision: str) -> _Compiled:
    import torch

    from geoentropy_ros.policy import int8, winograd
    from geoentropy_ros.policy.backbones import use_convolution
    from geoentropy_ros.policy.torch_engine import load_network

    network, example = load_network(spec, weights), tuple(map(torch.from_numpy, probe_inputs(spec)))
    expected = network(*example).numpy()
    if precision != "bf16":
        use_convolution(network, winograd.convolve_densely)
    if precision == "int8":
        int8.round_encoder(network)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that a trace fixes the shapes, which is meant
        traced = torch.jit.trace(network, example, check_trace=False)
        shapes = [tuple(x.shape) for x in example]
        model = openvino.convert_model(traced, example_input=example, input=shapes)
    stream = io.BytesIO()
    core.compile_model(model, "CPU", _config(spec, precision)).export_model(stream)
    return _Compiled(np.frombuffer(stream.getbuffer(), np.uint8), precision, expected)


def _store(compiled: _Compiled, path: Path) -> None:
    """As a zip file, whose checksums show any damage."""
    path.parent.mkdir(parents=True, exist_ok=True)
    for old in sorted(path.parent.iterdir(), key=os.path.getmtime)[: 1 - _CACHED_MODELS]:
        old.unlink()
    partial = path.with_suffix(f".{os.getpid()}.npz")
    np.savez(partial, **compiled._asdict())
    partial.replace(path)

"""Loading and running checkpoints."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from policies import observation, reach, reaches, tiny

from geoentropy_ros.errors import UserError
from geoentropy_ros.experiments.training import SCRATCH, Plan, train
from geoentropy_ros.policy.checkpoint import read_record, save_checkpoint
from geoentropy_ros.policy.inference import load_policy
from geoentropy_ros.policy.weights import new_network, weights_of


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    train(reaches(), folder, Plan(tiny(), SCRATCH))
    return folder


@pytest.fixture
def copy(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "copy")


def test_a_copy_without_the_optimiser_runs_alike(trained, copy):
    next(copy.glob("optimiser*")).unlink()
    chunks = [
        load_policy(each, "torch").predict(*observation(reach(0))) for each in (trained, copy)
    ]
    np.testing.assert_array_equal(*chunks)
    assert chunks[0].shape == (10, 8)
    np.testing.assert_allclose(np.linalg.norm(chunks[0][:, 3:7], axis=1), 1)


@pytest.mark.parametrize("preset", ["small", "paper"])
def test_openvino_agrees_with_torch(trained, tmp_path, preset):
    run = read_record(trained).run
    # Large enough for Winograd's convolution, with sides that are no multiple of its tiles.
    changes = {"architecture": tiny(preset).architecture, "image_size": (116, 150)}
    spec = run.spec.model_copy(update=changes)
    save_checkpoint(
        tmp_path, run.model_copy(update={"spec": spec}), weights_of(new_network(spec)), {}
    )
    fast, plain = load_policy(tmp_path, "openvino"), load_policy(tmp_path, "torch")
    cached = load_policy(tmp_path, "openvino")
    for index in range(3):
        seen = observation(reach(index, size=(120, 160)), row=5 * index)
        np.testing.assert_array_equal(cached.predict(*seen), fast.predict(*seen))
        np.testing.assert_allclose(
            fast.predict(*seen), plain.predict(*seen), atol=1e-5 if preset == "small" else 1e-2
        )


def with_other_answers(path):
    with np.load(path) as file:
        stored = dict(file)
    with path.open("wb") as file:
        np.savez(file, **stored | {"expected": stored["expected"] + 0.01})


def with_a_flipped_bit(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize(
    "damage",
    [
        with_other_answers,
        with_a_flipped_bit,
        lambda path: os.truncate(path, 1000),
        lambda path: os.truncate(path, 0),
    ],
)
def test_a_wrong_cached_model_is_compiled_anew(trained, tmp_path, monkeypatch, damage):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    seen = observation(reach(0))
    first = load_policy(trained, "openvino").predict(*seen)
    (cached,) = tmp_path.glob("geoentropy_ros/compiled/*")
    damage(cached)
    damaged = cached.read_bytes()
    np.testing.assert_array_equal(load_policy(trained, "openvino").predict(*seen), first)
    assert cached.read_bytes() != damaged


def test_a_second_start_needs_no_torch_and_no_start_reports_to_anyone(
    trained, tmp_path, monkeypatch
):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    load_policy(trained, "openvino")
    assert sys.modules["openvino.tools.ovc.telemetry_utils"].tm.__name__.endswith("telemetry_stub")
    script = f"""
import sys
import geoentropy_ros.policy.ensemble
from geoentropy_ros.policy.inference import load_policy
load_policy({str(trained)!r}, "openvino")
assert not [name for name in sys.modules if name.startswith(("torch", "openvino_telemetry."))]
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def rename_camera(spec):
    spec["cameras"]["wrist"] = spec["cameras"].pop("hand")


def swap_cameras(spec):
    spec["cameras"] = dict(reversed(spec["cameras"].items()))


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (rename_camera, "not those of training"),
        (swap_cameras, "not those of training"),
        (lambda spec: spec.update(rate_hz=30), "not those of training"),
        (lambda spec: spec["architecture"].update(width=32), "not those of training"),
        (lambda spec: spec["statistics"].pop("action_std"), "action_std: Field required"),
        (lambda spec: spec["statistics"].update(state_std=[0] * 8), "greater than 0"),
    ],
)
def test_an_edited_record_is_refused(copy, edit, message):
    record = json.loads((copy / "policy.json").read_text())
    edit(record["run"]["spec"])
    (copy / "policy.json").write_text(json.dumps(record))
    with pytest.raises(UserError, match=message):
        load_policy(copy)


@pytest.mark.parametrize(
    ("pattern", "damage", "message"),
    [
        ("weights*", lambda data: data[:-1] + bytes([data[-1] ^ 1]), "is damaged"),
        ("weights*", lambda data: data[:100], "is damaged"),
        ("weights*", None, "is missing"),
        ("policy.json", None, "is no checkpoint"),
        ("policy.json", lambda data: data[:100], "is damaged"),
        ("policy.json", lambda data: data.replace(b'"weights-', b'"../weights-'), "is damaged"),
        ("policy.json", lambda data: data.replace(b'version": 1', b'version": 2'), "upgrade"),
    ],
)
def test_a_damaged_checkpoint_is_refused(copy, pattern, damage, message):
    path = next(copy.glob(pattern))
    if damage:
        path.write_bytes(damage(path.read_bytes()))
    else:
        path.unlink()
    with pytest.raises(UserError, match=message):
        load_policy(copy)


def test_a_wrong_observation_is_refused(trained):
    policy, (images, state) = load_policy(trained, "torch"), observation(reach(0))
    for wrong_images, wrong_state, message in [
        ({"wrist": images["hand"]}, state, "needs the camera 'hand'"),
        (images | {"hand": images["hand"] / 255}, state, "uint8 RGB"),
        (images | {"hand": images["hand"][..., 0]}, state, "uint8 RGB"),
        (images, state[:7], "The state"),
        (images, state * np.nan, "The state"),
        (images, state * 0, "The state"),
    ]:
        with pytest.raises(UserError, match=message):
            policy.predict(wrong_images, wrong_state)

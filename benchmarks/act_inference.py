"""ACT inference, two images in to a chunk of actions out, against LeRobot with the same weights.

Usage: ./run python benchmarks/act_inference.py --lerobot PYTHON [--sizes 480x640 ...]
"""

import os
import tempfile
from pathlib import Path

import numpy as np
from act_pair import Ask, lerobot, paper_preset, parser, take_turns
from machine import hardware

from geoentropy_ros.experiments.training import SCRATCH, Plan, prior_dataset, train
from geoentropy_ros.policy.checkpoint import read_record
from geoentropy_ros.policy.inference import load_policy
from geoentropy_ros.policy.observation import Normaliser
from geoentropy_ros.prior.config import PriorConfig


def compare(size: str, rounds: int, ask: Ask, folder: Path) -> str:
    preset = paper_preset(size).with_changes(steps=1, batch=1)
    scenes = prior_dataset(PriorConfig(image_size=preset.image_size), 2)
    spec = train(scenes, folder, Plan(preset, SCRATCH)).spec
    ask("load", folder / read_record(folder).weights.name, spec.model_dump())

    images = {name: next(camera.read([0])) for name, camera in scenes.load("2").cameras.items()}
    state = np.array(spec.start_pose, np.float32)
    state[3:7] *= np.sign(state[3:7] @ spec.statistics.reference_quaternion)
    np.savez(folder / "observation.npz", state=state, **images)
    ask("observe", folder / "observation.npz")

    policy, (expected, _) = load_policy(folder), ask("predict")
    inputs = (
        np.stack([*images.values()])[None],
        Normaliser(spec.statistics, False).state(state[None]),
    )
    fast, plain = (
        np.abs(each.network(*inputs)[0] - expected).max()
        for each in (policy, load_policy(folder, "torch"))
    )
    ours, theirs = take_turns(
        lambda: policy.predict(images, state), lambda: ask("predict")[1], rounds
    )
    wall, cpu = theirs / ours
    return (
        f"{size:>8} {theirs[0] * 1000:8.1f} ms {ours[0] * 1000:8.1f} ms {wall:6.2f} x {cpu:9.2f} x"
        f"   {policy.engine} {fast:.0e}, torch {plain:.0e}"
    )


def main() -> None:
    options = parser(__doc__, ["480x640", "224x224", "96x128"])
    options.add_argument("--rounds", type=int, default=9)
    given = options.parse_args()
    print(hardware())
    print(
        "    size     LeRobot        ours    ratio  by CPU time   largest error [std of an action]"
    )
    with lerobot(given.lerobot) as ask, tempfile.TemporaryDirectory() as scratch:
        os.environ.setdefault("HF_HOME", str(Path.home() / ".cache" / "huggingface"))
        os.environ["XDG_CACHE_HOME"] = scratch  # these compiled models are of no use later
        for size in given.sizes:
            print(compare(size, given.rounds, ask, Path(scratch) / size), flush=True)


if __name__ == "__main__":
    main()

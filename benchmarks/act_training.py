"""ACT training with data loading, against LeRobot: the same model, batch and data set of videos.

We decode each frame once, however often it is used. Here every sample is charged a decoding.
We skip the padding past an episode's end, so the ratio depends on the episodes' length. The data
is two scenes of two seconds: 400 frames each at 200 Hz, as long as a usual demonstration, and 60
at 30 Hz, as in pretraining. Each side has its default precision, unless --precision sets both.
Usage: ./run python benchmarks/act_training.py --lerobot PYTHON [--sizes 480x640 ...] [--rate 30]
"""

import tempfile
from argparse import Namespace
from contextlib import ExitStack
from dataclasses import replace
from itertools import count
from pathlib import Path

from act_pair import Ask, lerobot, paper_preset, parser, take_turns, timed
from machine import hardware
from safetensors.torch import save_file

from geoentropy_ros.datasets.dataset import no_progress
from geoentropy_ros.datasets.export.convert import convert_dataset
from geoentropy_ros.datasets.formats import open_dataset
from geoentropy_ros.experiments.training import prior_dataset
from geoentropy_ros.experiments.training_data import read_training_data, survey
from geoentropy_ros.policy.batches import draw_batch
from geoentropy_ros.policy.learner import Learner
from geoentropy_ros.policy.team import join_team
from geoentropy_ros.policy.weights import from_imagenet, new_network
from geoentropy_ros.prior.config import PriorConfig


def compare(size: str, given: Namespace, ask: Ask, folder: Path) -> str:
    rate_hz, batch = given.rate, given.batch
    preset = replace(paper_preset(size), max_rate_hz=rate_hz).with_changes(batch=batch)
    scenes = prior_dataset(PriorConfig(image_size=preset.image_size, rate_hz=rate_hz), 2)
    convert_dataset(scenes, folder / "data", "lerobot")
    dataset = open_dataset(folder / "data")
    layout = survey(dataset, preset)
    with ExitStack() as stack:
        reading = read_training_data(dataset, layout, preset, 0, folder, no_progress)
        data, decoding = timed(lambda: stack.enter_context(reading))
        network = new_network(data.spec)
        from_imagenet(None)(network)
        weights = {name: value.contiguous() for name, value in network.state_dict().items()}
        save_file(weights, folder / "weights.safetensors")
        ask("load", folder / "weights.safetensors", data.spec.model_dump())
        ask("open", folder / "data", rate_hz, batch)

        team = stack.enter_context(join_team(allow_bf16=given.precision != "float32"))
        learner, steps = Learner(network, preset.recipe, team), count()

        def learn() -> None:
            step = next(steps)
            drawn = draw_batch(data.training, data.spec, preset.recipe, step, slice(None))
            learner.learn(drawn, step)

        ours, theirs = take_turns(
            learn, lambda: ask("learn", given.precision == "bf16")[1], given.rounds
        )
    ours += decoding * batch / len(data.training)
    wall, cpu = theirs / ours
    _, real = data.training.chunks(data.training.spread_rows(1000), data.spec.chunk)
    rates = f"{batch / theirs[0]:8.2f} {batch / ours[0]:8.2f}"
    return f"{size:>8} {rates} {wall:6.2f} x {cpu:11.2f} x {1 - real.mean():9.0%}"


def main() -> None:
    options = parser(__doc__, ["480x640", "224x224", "96x128"])
    options.add_argument("--rate", type=int, default=200)
    options.add_argument("--batch", type=int, default=8)
    options.add_argument("--rounds", type=int, default=3)
    options.add_argument("--precision", choices=["float32", "bf16"])
    given = options.parse_args()
    print(hardware())
    print(f"Samples a second, two cameras, batch {given.batch}")
    print("    size  LeRobot     ours    ratio   by CPU time   padding")
    with lerobot(given.lerobot) as ask:
        for size in given.sizes:
            with tempfile.TemporaryDirectory() as folder:
                print(compare(size, given, ask, Path(folder)), flush=True)


if __name__ == "__main__":
    main()

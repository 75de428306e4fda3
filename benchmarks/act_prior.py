"""Whether pretrained `small` looks: its error on unseen prior scenes, with right and wrong images.

The wrong images are those of another scene of the same motion, at the same point in it.
Usage: ./run python benchmarks/act_prior.py [--checkpoint DIR]
"""

import argparse
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np

from geoentropy_ros.episodes.settings import Settings
from geoentropy_ros.experiments.training import SCRATCH, Plan, prior_dataset, train
from geoentropy_ros.policy.checkpoint import read_record
from geoentropy_ros.policy.frames import FrameCache
from geoentropy_ros.policy.learner import prediction_errors
from geoentropy_ros.policy.presets import PRESETS
from geoentropy_ros.policy.samples import Samples, demonstration
from geoentropy_ros.policy.torch_engine import load_network
from geoentropy_ros.prior.config import PriorConfig
from geoentropy_ros.prior.generate import prior_episode

SCENES, MOTIONS = 60, 3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--checkpoint", type=Path, help="a pretrained prior; else one is made")
    folder, preset = parser.parse_args().checkpoint, PRESETS["small"].pretraining()
    config = PriorConfig(image_size=preset.image_size)
    with (
        tempfile.TemporaryDirectory() as scratch,
        closing(FrameCache(Path(scratch), preset.image_size)) as cache,
    ):
        if folder is None:
            folder = Path(scratch)
            train(prior_dataset(config, preset.prior_episodes), folder, Plan(preset, SCRATCH))
        record = read_record(folder)
        spec, unseen = record.run.spec, config.model_copy(update={"seed": 1})
        network = load_network(spec, folder / record.weights.name)
        scenes = [
            demonstration(
                prior_episode(i, unseen), [*spec.cameras], spec.rate_hz, Settings(), cache
            )
            for i in range(SCENES)
        ]
        samples, lengths = Samples(scenes, cache), [len(scene.states) for scene in scenes]
        own = np.split(np.arange(len(samples)), np.cumsum(lengths)[:-1])
        others = own[MOTIONS:] + own[:MOTIONS]
        wrong = [b[np.arange(len(a)) * len(b) // len(a)] for a, b in zip(own, others, strict=True)]
        print(f"{SCENES} unseen scenes, after {record.run.step} steps")
        for label, shown in ("right", own), ("wrong", wrong):
            rows = np.concatenate(own)
            l1, mm = prediction_errors(network, spec, samples, rows, 64, np.concatenate(shown))
            print(f"{label} images: L1 {l1:.3f}, position error {mm:.1f} mm")


if __name__ == "__main__":
    main()

"""Training batches. Each follows from the seed and the step alone, however it is shared out."""

from dataclasses import dataclass

import numpy as np

from geoentropy_ros.policy.observation import Normaliser
from geoentropy_ros.policy.presets import Recipe
from geoentropy_ros.policy.samples import Samples
from geoentropy_ros.policy.spec import POSE_SIZE, PolicySpec


@dataclass(frozen=True, eq=False)
class Batch:
    images: np.ndarray
    states: np.ndarray
    targets: np.ndarray
    real: np.ndarray  # which steps of the chunks count
    latent_noise: np.ndarray
    dropout_seeds: list[int]
    real_steps: int  # over all processes


def draw_batch(
    samples: Samples, spec: PolicySpec, recipe: Recipe, step: int, share: slice
) -> Batch:
    rng, size = np.random.default_rng([recipe.seed, step]), recipe.batch
    rows = rng.integers(len(samples), size=size)
    shifts = rng.integers(2 * recipe.shift_px + 1, size=(size, len(spec.cameras), 2))
    state_noise = recipe.state_noise * rng.standard_normal((size, POSE_SIZE), np.float32)
    latent_noise = rng.standard_normal((size, spec.architecture.latent_size), np.float32)
    dropout_seeds = rng.integers(1 << 62, size=size)
    blind = np.nonzero(rng.random(size)[share] < recipe.blind_share * (len(spec.cameras) > 1))
    blind_cameras = rng.integers(len(spec.cameras), size=size)[share][blind]

    chunks, real = samples.chunks(rows, spec.chunk)
    real |= recipe.rest_at_end
    normaliser = Normaliser(spec.statistics, spec.architecture.relative_actions)
    states, images = samples.states[rows[share]], samples.images(rows[share])
    images[blind, blind_cameras] = 0
    return Batch(
        _shifted(images, shifts[share], recipe.shift_px) if recipe.shift_px else images,
        normaliser.state(states) + state_noise[share],
        normaliser.targets(states, chunks[share]),
        real[share],
        latent_noise[share],
        dropout_seeds[share].tolist(),
        int(real.sum()),
    )


def _shifted(images: np.ndarray, corners: np.ndarray, margin: int) -> np.ndarray:
    """Windows of the (B, cameras, H, W, 3) images, whose edges are drawn out by a margin."""
    height, width = images.shape[2:4]
    padded = np.pad(images, [(0, 0), (0, 0), (margin, margin), (margin, margin), (0, 0)], "edge")
    for index in np.ndindex(corners.shape[:2]):
        top, left = corners[index].tolist()
        images[index] = padded[index][top : top + height, left : left + width]
    return images

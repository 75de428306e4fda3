"""A scripted demonstrator, and its demonstrations as episodes."""

from collections.abc import Sequence

import numpy as np

from geoentropy_ros.episodes.episode import CameraTrack, Episode, GripperTrack, PoseTrack
from geoentropy_ros.sim.hand import DIRECT, Diversity, Hand
from geoentropy_ros.sim.simulation import (
    CAMERA_RATE_HZ,
    CONTROL_RATE_HZ,
    START_POSITION,
    Simulation,
)


class Demonstrator:
    """A controller that is told the layout, plans the whole motion, and plays it blind."""

    def __init__(self, diversity: Diversity = DIRECT) -> None:
        self._diversity = diversity

    def start(self, simulation: Simulation) -> None:
        hand = Hand(np.array(START_POSITION), self._diversity, simulation.rng)
        simulation.task.demonstrate(hand, simulation.layout)
        self.pose, self.gripper = hand.script.sample(CONTROL_RATE_HZ)

    def step(self, simulation: Simulation) -> None:
        row = min(round(simulation.time * CONTROL_RATE_HZ), len(self.pose) - 1)
        assert self.pose.quaternions is not None
        simulation.command(
            self.pose.positions[row], self.pose.quaternions[row], self.gripper.closure[row]
        )


def demonstrate(
    simulation: Simulation,
    seed: int | Sequence[int],
    diversity: Diversity = DIRECT,
    *,
    with_images: bool = True,
) -> Episode:
    """One demonstration, successful or not. The seed alone decides the layout."""
    simulation.reset(seed)
    demonstrator = Demonstrator(diversity)
    demonstrator.start(simulation)
    t, ticks_per_frame = demonstrator.pose.t, CONTROL_RATE_HZ // CAMERA_RATE_HZ
    states, frames = np.empty((len(t), 8)), []
    for tick, state in enumerate(states):
        state[:3], state[3:7] = simulation.pose()
        state[7] = simulation.closure()
        if with_images and tick % ticks_per_frame == 0:
            frames.append(simulation.images())
        demonstrator.step(simulation)
        simulation.advance(1 / CONTROL_RATE_HZ)
    return Episode(
        id=str(seed),
        pose=PoseTrack(t, states[:, :3], states[:, 3:7]),
        gripper=GripperTrack(t, states[:, 7]),
        commanded_pose=demonstrator.pose,
        commanded_gripper=demonstrator.gripper,
        cameras={
            name: _camera(t[::ticks_per_frame], [frame[name] for frame in frames])
            for name in (frames[0] if frames else ())
        },
        success=simulation.succeeded(),
        operator=f"scripted r={diversity.radius_m:g} k={diversity.directions}",
        task=simulation.task.description,
    )


def _camera(t: np.ndarray, images: list[np.ndarray]) -> CameraTrack:
    return CameraTrack(t, lambda indices: (images[index] for index in indices))

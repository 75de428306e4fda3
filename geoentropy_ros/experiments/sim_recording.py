"""Scripted demonstrations, recorded as one of our own data sets."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from geoentropy_ros.datasets.recorded_writer import add_episode
from geoentropy_ros.datasets.store import Store
from geoentropy_ros.episodes.settings import Settings
from geoentropy_ros.errors import UserError
from geoentropy_ros.sim.demonstrator import demonstrate
from geoentropy_ros.sim.hand import DIRECT, Diversity
from geoentropy_ros.sim.profile import sim_profile
from geoentropy_ros.sim.seeds import recording_seed
from geoentropy_ros.sim.simulation import Simulation

_ATTEMPTS = 20  # per episode


def record_demonstrations(
    root: Path, simulation: Simulation, episodes: int, seed: int, diversity: Diversity = DIRECT
) -> Iterator[int]:
    """Add successful demonstrations to a data set. For each, yield how many attempts failed.

    A layout follows from the seed and the episode's number, so added episodes are new ones.
    """
    simulation.images()  # if the cameras do not work, fail before anything is made
    task = simulation.task
    settings = Settings(phase_names=task.phases)
    profile = sim_profile(simulation)
    with closing(Store(root, profile, task.description, settings)) as store:
        if (scene := store.manifest.profile.scene) and scene != profile.scene:
            size = next((view.size for view in scene.cameras.values()), None)
            raise UserError(f"{root} was recorded with other cameras: their size was {size}.")
        for _ in range(episodes):
            for attempt in range(_ATTEMPTS):
                layout_seed = recording_seed(seed, int(store.next_id), attempt)
                if (episode := demonstrate(simulation, layout_seed, diversity)).success:
                    break
            else:
                raise UserError(
                    f"The demonstrator failed {_ATTEMPTS} times in a row. Try a smaller radius."
                )
            add_episode(store, episode)
            yield attempt

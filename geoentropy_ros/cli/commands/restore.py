"""`geoentropy restore`: bring back an episode that was set aside."""

from pathlib import Path
from typing import Annotated

import typer


def restore(
    dataset: Annotated[Path, typer.Argument(help="A recorded data set.")],
    episodes: Annotated[list[str], typer.Argument(help="Numbers of the episodes.")],
) -> None:
    """Make discarded or interrupted episodes count again."""
    from contextlib import closing

    from geoentropy_ros.datasets.recorded import read_manifest
    from geoentropy_ros.datasets.store import Store

    read_manifest(dataset)  # a mistyped path must not become a new data set
    with closing(Store(dataset)) as store:
        store.set_aside_unfinished()
        for episode_id in episodes:
            store.restore(episode_id)
            print(f"Episode {episode_id} is back in the data set.")

"""Hearing a robot's topics from a command, without spinning a node."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from geoentropy_ros.nodes.spin import command_node
from geoentropy_ros.nodes.subscriptions import Subscriptions
from geoentropy_ros.sensing.inputs import Arrivals, Inputs

_WATCH_S = 0.25


@contextmanager
def listening(inputs: Inputs) -> Iterator[Callable[[], Arrivals]]:
    """A function that gives the messages since its last call."""
    with command_node("check") as node:
        subscriptions, watched_at = Subscriptions(node, inputs.streams), 0.0

        def take() -> Arrivals:
            nonlocal watched_at
            if time.monotonic() - watched_at > _WATCH_S:
                subscriptions.follow_publishers()
                watched_at = time.monotonic()
            return subscriptions.take()

        yield take

"""LeRobot data sets: v2 and v3 are read, and v3 is written."""

from geoentropy_ros.datasets.lerobot.reader import is_lerobot, open_lerobot

__all__ = ["is_lerobot", "open_lerobot"]

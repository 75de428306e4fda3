"""The `geoentropy` command: argument parsing and printing."""

from geoentropy_ros.cli.app import main

__all__ = ["main"]

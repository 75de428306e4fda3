"""Geometric Entropy of robot demonstrations, live on ROS 2 and on stored data."""

from pkgutil import extend_path
from typing import TYPE_CHECKING

# Lets the source tree find the generated `msg` and `srv` modules in the build's install folder.
__path__ = extend_path(__path__, __name__)
__all__ = ["geometric_entropy"]

if TYPE_CHECKING:
    from geoentropy_ros.entropy.measure import geometric_entropy
else:

    def __getattr__(name: str) -> object:
        # Imported on first use, so that the command line starts without NumPy.
        if name != "geometric_entropy":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from geoentropy_ros.entropy.measure import geometric_entropy

        return geometric_entropy

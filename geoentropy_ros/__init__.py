"""Geometric Entropy of robot demonstrations, live on ROS 2 and on stored data."""

from pkgutil import extend_path

# Lets the source tree find the generated `msg` and `srv` modules in the build's install folder.
__path__ = extend_path(__path__, __name__)

"""Lines, dots and words as RViz markers."""

from collections.abc import Iterable, Sequence

import numpy as np
from geometry_msgs.msg import Point
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from geoentropy_ros.text import printable

DEFAULT_FRAME = "base_link"  # the fixed frame of config/collect.rviz
MAX_TEXT_LENGTH = 60
TEXT_M = 0.04

Colour = Sequence[float]
WHITE = (1.0, 1.0, 1.0)


class Sheet:
    """Collects markers that RViz accepts: each with a frame and an id of its own.

    Stamps stay zero, which means the latest transform, so that a latched marker never ages.
    """

    def __init__(self, frame: str) -> None:
        self._frame = frame or DEFAULT_FRAME
        self.array = MarkerArray()
        self._add("", WHITE, action=Marker.DELETEALL)  # given a namespace, it would clear only that

    def line(
        self,
        namespace: str,
        points: np.ndarray,
        colour: Colour,
        width_m: float,
        opacity: float = 1.0,
    ) -> None:
        if len(points) > 1:
            marker = self._add(namespace, colour, type=Marker.LINE_STRIP)
            marker.points = [Point(x=x, y=y, z=z) for x, y, z in points.tolist()]
            marker.scale.x, marker.color.a = width_m, opacity

    def dot(self, namespace: str, position: np.ndarray, colour: Colour, width_m: float) -> None:
        marker = self._add(namespace, colour, position, type=Marker.SPHERE)
        marker.scale.x = marker.scale.y = marker.scale.z = width_m

    def text(
        self,
        namespace: str,
        words: str,
        position: np.ndarray,
        colour: Colour,
        height_m: float = TEXT_M,
    ) -> None:
        # RViz draws text byte by byte, and only ASCII comes out right.
        words = printable(words[:MAX_TEXT_LENGTH]).encode("ascii", "replace").decode()
        if words.strip():
            marker = self._add(
                namespace, colour, position, type=Marker.TEXT_VIEW_FACING, text=words
            )
            marker.scale.z = height_m
            marker.scale.x = height_m / 2  # a space's width; unset, it suits letters 1 m high

    def _add(
        self,
        namespace: str,
        colour: Colour,
        position: Iterable[float] = (0, 0, 0),
        **fields: object,
    ) -> Marker:
        marker = Marker(ns=namespace, id=len(self.array.markers), **fields)
        marker.header.frame_id = self._frame
        x, y, z = map(float, position)
        marker.pose.position = Point(x=x, y=y, z=z)
        red, green, blue = map(float, colour)
        marker.color = ColorRGBA(r=red, g=green, b=blue, a=1.0)
        self.array.markers.append(marker)
        return marker

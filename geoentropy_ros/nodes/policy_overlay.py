"""The predicted chunk and the workspace, as RViz markers."""

from itertools import combinations, product

import numpy as np
from geometry_msgs.msg import Point
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from geoentropy_ros.episodes.fields import Box
from geoentropy_ros.nodes import topics

CHUNK_OVERLAY = topics.Topic(f"{topics.NAMESPACE}/overlays/policy", MarkerArray, latched=True)


def chunk_markers(chunk: np.ndarray | None, box: Box | None, frame: str) -> MarkerArray:
    """The path is green where the gripper is open, and turns red as it closes."""
    rows = [] if chunk is None else chunk.tolist()
    path = _lines("chunk", Marker.LINE_STRIP, [row[:3] for row in rows], 0.006, frame)
    closures = [min(max(row[7], 0.0), 1.0) for row in rows]
    path.colors = [ColorRGBA(r=closure, g=1 - closure, b=0.3, a=1.0) for closure in closures]
    corners = list(product(*zip(box.low, box.high, strict=True))) if box else []
    edges = [pair for pair in combinations(corners, 2) if np.not_equal(*pair).sum() == 1]
    ends = [list(corner) for edge in edges for corner in edge]
    return MarkerArray(markers=[path, _lines("workspace", Marker.LINE_LIST, ends, 0.002, frame)])


def _lines(name: str, kind: int, points: list[list[float]], width: float, frame: str) -> Marker:
    marker = Marker(ns=name, type=kind, action=Marker.ADD if points[1:] else Marker.DELETE)
    marker.header.frame_id, marker.scale.x = frame, width
    marker.color = ColorRGBA(r=0.8, g=0.8, b=0.8, a=1.0)
    marker.points = [Point(x=x, y=y, z=z) for x, y, z in points]
    return marker

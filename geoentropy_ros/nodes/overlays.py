"""The RViz overlays. Each array replaces the one before it, so a late viewer misses nothing.

They are laid out for a viewer who looks along -x, as `config/collect.rviz` does: the score left
of the workspace, and the aligned shapes right of it.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from geometry_msgs.msg import Point
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from geoentropy_ros.display import wording
from geoentropy_ros.msg import Entropy, History, PhaseShapes, Transit

DEFAULT_FRAME = "base_link"  # the fixed frame of config/collect.rviz

# Every point is a Python object, so their number decides what an overlay costs.
MAX_TRANSITS = 80  # over all phases
MAX_PHASES = 12
MAX_PATH_POINTS = 25
MAX_TRAIL_POINTS = 200
MAX_TEXT_LENGTH = 60

MIN_WORKSPACE_M = 0.7  # the least width kept free for the transits and their labels
CELL_M = 0.28  # the room for one phase's shapes
LINE_M = 0.0025
SAME_PLACE_M = 0.005
TEXT_M = 0.04
PAST_OPACITY = 0.7  # the live trail shows through

Colour = Sequence[float]
LOWERS, NEUTRAL, RAISES = (0.2, 0.55, 1.0), (0.5, 0.52, 0.56), (1.0, 0.48, 0.08)
LIVE, PROVISIONAL = (0.3, 1.0, 0.45), (1.0, 1.0, 0.3)
WHITE, SILVER = (1.0, 1.0, 1.0), (0.75, 0.77, 0.82)

VIEW_PITCH = 0.45  # of the camera in config/collect.rviz
RIGHT, UP = np.array([0.0, 1.0, 0.0]), np.array([-math.sin(VIEW_PITCH), 0.0, math.cos(VIEW_PITCH)])


@dataclass(frozen=True, eq=False)
class Phase:
    """The transits of one phase that get drawn, oldest first."""

    name: str
    total: int  # drawn or not
    paths: np.ndarray  # (M, T, 3) [m]
    shapes: np.ndarray  # (M, T, 3)
    colours: np.ndarray  # (M, 3)


@dataclass(frozen=True, eq=False)
class Scene:
    """What is drawn of a History, and where there is room beside it."""

    phases: list[Phase]
    left: np.ndarray  # the middle of the workspace's left side [m]
    right: np.ndarray
    front: np.ndarray  # the middle of its near, lower edge

    @classmethod
    def of(cls, history: History) -> "Scene":
        listed = history.phases[:MAX_PHASES]
        phases = [
            _pick(shapes, history.waypoints, MAX_TRANSITS // len(listed)) for shapes in listed
        ]
        points = [phase.paths.reshape(-1, 3) for phase in phases if len(phase.paths)]
        workspace = np.concatenate(points or [np.array([[0.3, -0.2, 0.0], [0.5, 0.2, 0.4]])])
        # Rounded outwards, so that the labels hold still from one episode to the next.
        low, high = np.floor(workspace.min(0) * 10) / 10, np.ceil(workspace.max(0) * 10) / 10
        x, y, z = (low + high) / 2
        side = max(high[1] - low[1], MIN_WORKSPACE_M) / 2
        return cls(phases, *np.array([[x, y - side, z], [x, y + side, z], [high[0], y, low[2]]]))


def transit_markers(scene: Scene, frame: str) -> MarkerArray:
    """Past transits where they happened, coloured by influence."""
    sheet = _Sheet(frame)
    for index, phase in enumerate(scene.phases):
        sheet.bundle(f"{index} {phase.name}", phase.paths, phase.colours)
    if any(len(phase.paths) for phase in scene.phases):
        middle = scene.front - 0.06 * UP
        for index, colour in enumerate(_colours(np.linspace(-1, 1, 7) ** 3)):
            ends = middle + np.outer([index - 3.5, index - 2.5], 0.025 * RIGHT)
            sheet.line("legend", ends, colour, 5 * LINE_M)
        sheet.text("legend", "lowers H_G", middle - 0.2 * RIGHT, LOWERS, 0.8 * TEXT_M)
        sheet.text("legend", "raises H_G", middle + 0.2 * RIGHT, RAISES, 0.8 * TEXT_M)
    return sheet.array


def shape_markers(scene: Scene, frame: str) -> MarkerArray:
    """Each phase's aligned shapes, scaled to fit a cell of their own, two cells to a column."""
    sheet = _Sheet(frame)
    rows = min(len(scene.phases), 2)
    for index, phase in enumerate(scene.phases):
        if not len(phase.shapes):
            continue
        column, row = divmod(index, rows)
        centre = scene.right + CELL_M * (
            (0.7 + 1.4 * column) * RIGHT + 1.4 * ((rows - 1) / 2 - row) * UP
        )
        low, high = phase.shapes.min((0, 1)), phase.shapes.max((0, 1))
        scale = CELL_M / max(*(high - low), 1.0)
        origin = centre - scale * (low + high) / 2
        name = f"{index} {phase.name}"
        sheet.bundle(name, origin + scale * phase.shapes, phase.colours)
        sheet.dot(name, origin, WHITE, 0.02)
        top = centre + ((scale * phase.shapes + origin - centre) @ UP).max() * UP
        drawn = len(phase.shapes)
        count = f"{drawn} of {phase.total}" if drawn < phase.total else drawn
        sheet.text(name, phase.name, top + 1.8 * TEXT_M * UP, WHITE)
        sheet.text(name, f"{count} aligned", top + 0.8 * TEXT_M * UP, SILVER, 0.7 * TEXT_M)
    return sheet.array


def score_markers(entropy: Entropy | None, scene: Scene, frame: str) -> MarkerArray:
    """The score as large text, with its frame, its interval and the phases beneath."""
    sheet = _Sheet(frame)
    if entropy is None:
        return sheet.array
    rows = [
        (f"H_G, {wording.frame(entropy.frame)}", SILVER, 1.0),
        (wording.number(entropy.h_g), WHITE, 4.0),
        (f"corrected {wording.number(entropy.h_g_corrected)}", SILVER, 0.8),
        (f"90%: {wording.interval(entropy.interval)}", SILVER, 0.8),
        (wording.counts(entropy), SILVER, 0.8),
        ("", SILVER, 0.4),
        *((f"{p.name} {wording.number(p.h_g)}", WHITE, 1.2) for p in entropy.phases[:MAX_PHASES]),
    ]
    top = scene.left - 0.2 * RIGHT + 0.32 * UP
    for words, colour, size in rows:
        row_m = (size + 0.25) * TEXT_M
        sheet.text("score", words, top - row_m / 2 * UP, colour, size * TEXT_M)
        top = top - row_m * UP
    return sheet.array


def live_markers(trail: Sequence[float], transits: Sequence[Transit], frame: str) -> MarkerArray:
    """The hand's path in the episode under way, and its transits so far."""
    sheet = _Sheet(frame)
    hand = _finite(np.reshape(trail[: len(trail) // 3 * 3], (-1, 3)))
    for transit in transits[-MAX_PHASES:]:
        path = _finite(np.reshape([(p.x, p.y, p.z) for p in transit.path], (-1, 3)))
        if not len(path):
            continue
        sheet.line("provisional", _thin(path), PROVISIONAL, 5 * LINE_M)
        if math.isfinite(transit.influence):
            words = f"{transit.provisional.name} {wording.number(transit.influence, '+')}"
            sheet.text("provisional", words, path[-1] - 0.06 * UP, PROVISIONAL)
        if len(hand):  # the trail goes on from the transit's end: drawn twice, a line flickers
            distances = np.linalg.norm(hand - path[-1], axis=1)
            hand = hand[np.argmax(distances <= distances.min() + SAME_PLACE_M) :]
    if len(hand):
        sheet.line("trail", _thin(hand), LIVE, 5 * LINE_M)
        sheet.dot("trail", hand[-1], LIVE, 0.035)
    return sheet.array


def _pick(phase: PhaseShapes, waypoints: int, most: int) -> Phase:
    """Keep up to `most` transits: half of them the latest, the others the most influential."""
    total = len(phase.influences)
    if not (total and waypoints and len(phase.paths) == len(phase.shapes) == total * waypoints * 3):
        return Phase(phase.name, total, np.empty((0, 0, 3)), np.empty((0, 0, 3)), np.empty((0, 3)))
    influences = np.nan_to_num(np.array(phase.influences, dtype=float), posinf=0, neginf=0)
    priority = np.abs(influences)
    priority[-(most // 2) :] = np.inf
    chosen = np.sort(np.argsort(-priority)[:most])
    kept = np.ix_(chosen, _spread(waypoints, MAX_PATH_POINTS))
    paths, shapes = (
        np.asarray(flat).reshape(total, waypoints, 3)[kept].astype(float)
        for flat in (phase.paths, phase.shapes)
    )
    whole = np.isfinite(paths).all((1, 2)) & np.isfinite(shapes).all((1, 2))
    return Phase(
        phase.name, total, paths[whole], shapes[whole], _colours(influences)[chosen[whole]]
    )


def _colours(influences: np.ndarray) -> np.ndarray:
    """Shade from NEUTRAL at zero to full colour at the phase's extreme on either side."""
    extremes = np.where(influences > 0, influences.max(), -influences.min())
    strength = np.sqrt(np.abs(influences) / np.maximum(extremes, 1e-9))[:, None]
    full = np.where(influences[:, None] > 0, RAISES, LOWERS)
    return strength * full + (1 - strength) * NEUTRAL


def _spread(count: int, most: int) -> np.ndarray:
    """Up to `most` evenly spread indices into `count` items, both ends included."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def _thin(points: np.ndarray) -> np.ndarray:
    return points[_spread(len(points), MAX_TRAIL_POINTS)]


def _finite(points: np.ndarray) -> np.ndarray:
    return points[np.isfinite(points).all(axis=1)].astype(float)


class _Sheet:
    """Collects markers that RViz accepts: each with a frame and an id of its own.

    Stamps stay zero, which means the latest transform, so that a latched marker never ages.
    """

    def __init__(self, frame: str) -> None:
        self._frame = frame or DEFAULT_FRAME
        self.array = MarkerArray()
        self._add("", WHITE, action=Marker.DELETEALL)  # given a namespace, it would clear only that

    def bundle(self, namespace: str, paths: Iterable[np.ndarray], colours: np.ndarray) -> None:
        for index, (path, colour) in enumerate(zip(paths, colours, strict=True)):
            newest = index == len(colours) - 1
            self.line(namespace, path, colour, 2 * LINE_M if newest else LINE_M, PAST_OPACITY)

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
        words = wording.printable(words[:MAX_TEXT_LENGTH]).encode("ascii", "replace").decode()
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

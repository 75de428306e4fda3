"""The RViz overlays. Each array replaces the one before it, so a late viewer misses nothing.

They are laid out for a viewer who looks along -x, as `config/collect.rviz` does: the score left
of the workspace, the aligned shapes right of it, and the advice above.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from visualization_msgs.msg import MarkerArray

from geoentropy_ros.display import advice, wording
from geoentropy_ros.display.coach import Plan
from geoentropy_ros.msg import Entropy, Guidance, History, PhaseShapes, Transit
from geoentropy_ros.nodes.marker_sheet import TEXT_M, WHITE, Colour, Sheet

# Every point is a Python object, so their number decides what an overlay costs.
MAX_TRANSITS = 80  # over all phases
MAX_PHASES = 12
MAX_PATH_POINTS = 25
MAX_TRAIL_POINTS = 200
MAX_CORRIDOR_PATHS = 16

MIN_WORKSPACE_M = 0.7  # the least width kept free for the transits and their labels
CELL_M = 0.28  # the room for one phase's shapes
LINE_M = 0.0025
SAME_PLACE_M = 0.005
PAST_OPACITY = 0.7  # the live trail shows through
FADED_OPACITY = 0.2  # behind a corridor
CORRIDOR_OPACITY = 0.1

LOWERS, NEUTRAL, RAISES = (0.2, 0.55, 1.0), (0.5, 0.52, 0.56), (1.0, 0.48, 0.08)
LIVE, PROVISIONAL = (0.3, 1.0, 0.45), (1.0, 1.0, 0.3)
SUGGESTED, CORRIDOR = (1.0, 0.3, 0.9), (0.8, 0.75, 1.0)
SILVER, AMBER = (0.75, 0.77, 0.82), (1.0, 0.84, 0.0)

Row = tuple[str, Colour, float]  # words, and their height in TEXT_M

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
    back: np.ndarray  # and of its far, upper one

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
        edges = [[high[0], y, low[2]], [low[0], y, high[2]]]
        return cls(phases, *np.array([[x, y - side, z], [x, y + side, z], *edges]))


def transit_markers(scene: Scene, frame: str, *, faded: bool = False) -> MarkerArray:
    """Past transits where they happened, coloured by influence."""
    sheet = Sheet(frame)
    for index, phase in enumerate(scene.phases):
        opacity = FADED_OPACITY if faded else PAST_OPACITY
        _bundle(sheet, f"{index} {phase.name}", phase.paths, phase.colours, opacity)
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
    sheet = Sheet(frame)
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
        _bundle(sheet, name, origin + scale * phase.shapes, phase.colours, PAST_OPACITY)
        sheet.dot(name, origin, WHITE, 0.02)
        top = centre + ((scale * phase.shapes + origin - centre) @ UP).max() * UP
        drawn = len(phase.shapes)
        count = f"{drawn} of {phase.total}" if drawn < phase.total else drawn
        sheet.text(name, phase.name, top + 1.8 * TEXT_M * UP, WHITE)
        sheet.text(name, f"{count} aligned", top + 0.8 * TEXT_M * UP, SILVER, 0.7 * TEXT_M)
    return sheet.array


def score_markers(entropy: Entropy | None, scene: Scene, frame: str) -> MarkerArray:
    """The score as large text, with its frame, its interval and the phases beneath."""
    sheet = Sheet(frame)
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
    _column(sheet, "score", rows, scene.left - 0.2 * RIGHT + 0.32 * UP)
    return sheet.array


def guidance_markers(
    plan: Plan | None, guidance: Guidance | None, scene: Scene, frame: str
) -> MarkerArray:
    """The corridor and the suggested path of the phase that comes next, and its advice."""
    sheet = Sheet(frame)
    rows: list[Row] = []
    if plan:
        for path in plan.corridor[:MAX_CORRIDOR_PATHS]:
            points = path[_spread(len(path), MAX_PATH_POINTS)]
            sheet.line("corridor", points, CORRIDOR, 8 * LINE_M, CORRIDOR_OPACITY)
        if plan.path is not None:
            sheet.line("suggested", _thin(plan.path), SUGGESTED, 5 * LINE_M)
            sheet.dot("suggested", plan.path[-1], SUGGESTED, 0.03)
            sheet.text("suggested", "suggested", plan.path[-1] - 0.06 * UP, SUGGESTED)
        name, words = plan.phase.name, plan.advice.value
        rows.append((f"{name}: {words.upper()}", advice.COLOURS[words], 1.7))
        for phase in guidance.phases if guidance else ():
            if (phase.name, phase.advice) == (name, words):  # else the forecast is under way
                band = f"band {wording.interval(phase.band)}"
                rows.append((f"{band}, {advice.to_go(phase)}", WHITE, 1.0))
    if guidance:
        rows += [("curating is quicker: see the terminal", SILVER, 0.9)] * bool(
            guidance.curate_keep
        )
        rows += [("no advice: see the terminal", AMBER, 1.0)] * bool(guidance.problem)
        rows += [(words, AMBER, 1.0) for words in advice.other_routes(guidance)[:2]]
    _column(sheet, "advice", rows, scene.back + 0.05 * max(len(rows) + 1, 4) * UP)
    return sheet.array


def live_markers(trail: Sequence[float], transits: Sequence[Transit], frame: str) -> MarkerArray:
    """The hand's path in the episode under way, and its transits so far."""
    sheet = Sheet(frame)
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


def _bundle(
    sheet: Sheet, namespace: str, paths: np.ndarray, colours: np.ndarray, opacity: float
) -> None:
    for index, (path, colour) in enumerate(zip(paths, colours, strict=True)):
        newest = index == len(colours) - 1
        sheet.line(namespace, path, colour, 2 * LINE_M if newest else LINE_M, opacity)


def _column(sheet: Sheet, namespace: str, rows: Sequence[Row], top: np.ndarray) -> None:
    for words, colour, size in rows:
        row_m = (size + 0.25) * TEXT_M
        sheet.text(namespace, words, top - row_m / 2 * UP, colour, size * TEXT_M)
        top = top - row_m * UP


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

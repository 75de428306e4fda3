import math
from array import array
from pathlib import Path

import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

pytest.importorskip("rclpy", reason="needs ROS 2; run the tests with ./run test")

from geoentropy_ros.msg import (
    Entropy,
    Guidance,
    History,
    OperatorEntropy,
    PhaseEntropy,
    PhaseShapes,
    Transit,
)
from geometry_msgs.msg import Point
from visualization_msgs.msg import Marker

from geoentropy_ros.nodes import overlays
from geoentropy_ros.nodes.marker_sheet import DEFAULT_FRAME
from geoentropy_ros.nodes.monitor import CHART, OVERLAYS
from geoentropy_ros.nodes.overlays import Scene


def flat(values):
    return array("f", np.ravel(values))


def phase_shapes(name, influences):
    """Transit i runs straight along y at a height of i mm."""
    paths = np.zeros((len(influences), 50, 3))
    paths[..., 1] = np.linspace(-0.2, 0.2, 50)
    paths[..., 2] = np.arange(len(influences))[:, None] / 1000
    shapes = (paths - paths[:, -1:]) / 0.4
    return PhaseShapes(
        name=name, influences=flat(influences), paths=flat(paths), shapes=flat(shapes)
    )


def scene_of(*phases):
    return Scene.of(History(waypoints=50, phases=list(phases)))


def lines(markers, namespace):
    return [m for m in markers.markers if m.type == Marker.LINE_STRIP and m.ns == namespace]


def texts(markers):
    return [marker.text for marker in markers.markers if marker.text]


def xyz(marker):
    return np.array([(p.x, p.y, p.z) for p in marker.points])


def rgb(marker):
    return pytest.approx((marker.color.r, marker.color.g, marker.color.b))


def assert_rviz_accepts(markers, frame):
    first, *others = markers.markers
    assert (first.action, first.ns) == (Marker.DELETEALL, "")
    assert len({(m.ns, m.id) for m in markers.markers}) == len(markers.markers)
    assert {m.header.frame_id for m in markers.markers} == {frame}
    for m in others:
        at = m.pose.position
        assert np.isfinite([at.x, at.y, at.z, m.color.r, m.color.g, m.color.b, *xyz(m).flat]).all()
        assert m.color.a > 0.5
        assert m.pose.orientation.w == 1
        assert m.scale.x > 0
        assert m.type != Marker.LINE_STRIP or len(m.points) > 1
        assert m.type != Marker.TEXT_VIEW_FACING or (m.text.strip() and m.text.isascii())


def test_transits_lie_where_they_happened_and_show_their_influence():
    markers = overlays.transit_markers(
        scene_of(phase_shapes("pick", [-0.1, 0, 0.5, math.nan])), "b"
    )
    drawn = lines(markers, "0 pick")
    assert xyz(drawn[2])[[0, -1]] == pytest.approx(np.array([[0, -0.2, 0.002], [0, 0.2, 0.002]]))
    expected = [overlays.LOWERS, overlays.NEUTRAL, overlays.RAISES, overlays.NEUTRAL]
    assert expected == [rgb(marker) for marker in drawn]
    assert texts(markers) == ["lowers H_G", "raises H_G"]


def test_of_many_transits_the_latest_and_the_most_influential_are_drawn():
    influences = np.zeros(1000)
    influences[:20] = np.tile([1, -1], 10)
    scene = scene_of(phase_shapes("pick", influences), phase_shapes("place", influences))
    drawn = lines(overlays.transit_markers(scene, "b"), "0 pick")
    assert [round(m.points[0].z * 1000) for m in drawn] == [*range(20), *range(980, 1000)]
    assert {len(m.points) for m in drawn} == {overlays.MAX_PATH_POINTS}
    assert "40 of 1000 aligned" in texts(overlays.shape_markers(scene, "b"))


def test_each_phase_has_its_shapes_in_a_place_of_its_own_beside_the_workspace():
    scene = scene_of(*(phase_shapes("push", [0.1, 0.2]) for _ in range(3)))
    markers = overlays.shape_markers(scene, "b")
    bundles = [np.array([xyz(m) for m in lines(markers, f"{i} push")]) for i in range(3)]
    assert all(bundle[..., 1].min() > 0.2 for bundle in bundles)
    ends = np.array([bundle[0, -1] for bundle in bundles])
    assert np.linalg.norm(ends - np.roll(ends, 1, axis=0), axis=1).min() > overlays.CELL_M
    assert texts(markers).count("push") == 3


def test_the_score_is_the_largest_text_and_names_its_frame():
    entropy = Entropy(h_g=0.841, frame="tool", phases=[PhaseEntropy(name="pick", h_g=0.5)])
    markers = overlays.score_markers(entropy, scene_of(), "b")
    assert max(markers.markers, key=lambda marker: marker.scale.z).text == "0.84"
    assert {"H_G, tool frame", "pick 0.50"} <= set(texts(markers))


def test_the_trail_goes_on_from_the_provisional_transit():
    trail = np.linspace([0, 0, 0], [1, 0, 0], 5000)
    transit = Transit(
        path=[Point(), Point(x=0.4)], provisional=PhaseEntropy(name="pick"), influence=0.03
    )
    markers = overlays.live_markers(flat(trail), [transit], "b")
    (hand,) = lines(markers, "trail")
    assert xyz(hand)[[0, -1], 0] == pytest.approx([0.4, 1], abs=0.01)
    assert len(hand.points) == overlays.MAX_TRAIL_POINTS
    assert len(lines(markers, "provisional")) == 1
    assert texts(markers) == ["pick +0.03"]


numbers = st.floats(width=32)


@st.composite
def odd_phases(draw):
    count = draw(st.integers(0, 3))
    sizes = (count, count * 6, draw(st.sampled_from([count * 6, count * 6, 5])))
    influences, paths, shapes = (
        flat(draw(st.lists(numbers, min_size=n, max_size=n))) for n in sizes
    )
    return PhaseShapes(name=draw(st.text()), influences=influences, paths=paths, shapes=shapes)


@given(
    st.lists(odd_phases(), max_size=3),
    st.sampled_from([2, 2, 2, 0, 50]),
    st.lists(numbers, max_size=20),
    st.sampled_from(["", "base"]),
)
def test_rviz_accepts_the_overlays_of_any_message(phases, waypoints, values, frame):
    scene = Scene.of(History(waypoints=waypoints, phases=phases))
    scores = [PhaseEntropy(name=phase.name, h_g=math.nan) for phase in phases]
    transits = [Transit(path=[Point(x=x) for x in values], provisional=score) for score in scores]
    operators = [OperatorEntropy(operator_name=phase.name, other_route=True) for phase in phases]
    for markers in (
        overlays.guidance_markers(None, Guidance(operators=operators), scene, frame),
        overlays.transit_markers(scene, frame),
        overlays.shape_markers(scene, frame),
        overlays.score_markers(Entropy(h_g=math.inf, phases=scores), scene, frame),
        overlays.live_markers(flat(values), transits, frame),
    ):
        assert_rviz_accepts(markers, frame or DEFAULT_FRAME)


def test_the_rviz_file_shows_every_overlay_to_a_late_viewer():
    config = yaml.safe_load((Path(__file__).parents[1] / "config" / "collect.rviz").read_text())
    manager = config["Visualization Manager"]
    displays = [d for d in manager["Displays"] if d["Class"] == "rviz_default_plugins/MarkerArray"]
    assert {d["Topic"]["Value"] for d in displays} >= {topic.name for topic in OVERLAYS.values()}
    assert all(d["Enabled"] for d in displays)
    assert {d["Topic"]["Durability Policy"] for d in displays} == {"Transient Local"}
    (image,) = [d for d in manager["Displays"] if d["Class"] == "rviz_default_plugins/Image"]
    assert (image["Topic"]["Value"], image["Enabled"]) == (CHART.name, True)
    assert image["Topic"]["Durability Policy"] == "Transient Local"
    assert manager["Global Options"]["Fixed Frame"] == DEFAULT_FRAME
    view = manager["Views"]["Current"]
    assert (view["Yaw"], view["Pitch"]) == (0, overlays.VIEW_PITCH)

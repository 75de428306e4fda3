"""`geoentropy check` against the stand-in drivers, and the findings that it shares."""

import json
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest
from feeding import Rig
from hypothesis import given
from hypothesis import strategies as st
from signals import pick_place, scripted

from geoentropy_ros.collection.calibration import check_range, measure_range
from geoentropy_ros.collection.checkup import check_dataset
from geoentropy_ros.collection.disk import MIN_FREE_BYTES, check_disk
from geoentropy_ros.datasets.store import Store
from geoentropy_ros.episodes.encoding import encode_episode, standard_profile
from geoentropy_ros.episodes.profile import GripperSource, load_profile
from geoentropy_ros.sensing.health import Level

SOURCE = GripperSource(topic="/g", field="data", open=5, closed=0)
CYCLES = scripted([(0.1, None, goal) for goal in [0, 1, 1, 0] * 3 + [0]])


def closures_of(readings):
    return (np.asarray(readings, float) - SOURCE.open) / (SOURCE.closed - SOURCE.open)


@given(st.floats(-300, 300), st.floats(0.05, 300), st.sampled_from([-1, 1]), st.integers(0, 99))
def test_a_range_is_found_in_any_unit_and_direction_despite_noise(opened, stroke, sign, seed):
    rng, t = np.random.default_rng(seed), np.arange(0, 1.3, 0.001)
    share = np.interp(t, CYCLES.gripper.t, CYCLES.gripper.closure) + rng.normal(0, 0.002, len(t))
    share[rng.integers(len(t))] = 40  # a spike
    found = measure_range(SOURCE, closures_of(opened + sign * stroke * share))
    assert found.cycles == 3
    expected = (opened, opened + sign * stroke)
    assert (found.open, found.closed) == pytest.approx(expected, abs=0.01 * stroke)


@pytest.mark.parametrize(
    "readings",
    [
        [],
        [5] * 500,
        np.random.default_rng(0).normal(5, 0.05, 5000),
        np.random.default_rng(0).choice([5, 5.02], 5000),
        np.repeat([5, 5.0004, 5, 5.0004, 5], 300),
    ],
)
def test_a_gripper_at_rest_gives_no_range(readings):
    assert measure_range(SOURCE, closures_of(readings)) is None


def test_a_range_that_contradicts_the_profile_is_a_warning():
    on_change = SOURCE.model_copy(update={"on_change": True})
    near, swapped = (
        check_range("gripper", SOURCE, measure_range(on_change, closures_of(readings)))
        for readings in ([0.1, 4.9, 0.1, 4.9], [5, 0, 5, 0])
    )
    assert (near.level, swapped.level) == (Level.OK, Level.WARNING)
    assert "0 open to 5 closed in 2 cycle(s)" in swapped.text
    assert "other way round" in swapped.text


def test_the_disk_is_given_in_minutes():
    finding = check_disk(MIN_FREE_BYTES + 30 * 60 * 10**6, bytes_per_s=10**6)
    assert finding.level == Level.WARNING
    assert "30 minutes" in finding.text


def test_a_pose_in_another_frame_than_the_arm_is_a_warning(tmp_path):
    rig, episode = Rig(tmp_path), pick_place(0)
    rig.play(episode)
    elsewhere = rig.profile.model_copy(update={"frame": "camera"})
    messages = encode_episode(replace(episode, target=episode.pose), elsewhere, rig.now_ns)
    rig.send(message for message in messages if message.topic == "/object_pose")
    texts = {finding.name: finding.text for finding in rig.session.findings()}
    assert "in the frame 'camera', and are used as if they were in 'base_link'" in texts["target"]
    assert "frame" not in texts["pose"]


def test_a_folder_that_the_collector_would_refuse_is_an_error(tmp_path):
    Rig(tmp_path / "data").record(pick_place(0))

    def problems(folder, profile):
        return " ".join(f.text for f in check_dataset(folder, profile, 0)[1:])

    assert problems(tmp_path / "data", standard_profile()) == ""
    assert problems(tmp_path / "new" / "data", standard_profile()) == ""
    assert "another profile" in problems(tmp_path / "data", load_profile("ur5e"))
    Store(tmp_path / "ur", load_profile("ur5e")).close()
    (tmp_path / "ur" / "episodes" / "000000").mkdir(parents=True)
    assert problems(tmp_path / "ur", load_profile("ur5e")) == ""  # stored without `deploy`
    assert "no geoentropy data set" in problems(tmp_path, standard_profile())
    assert "no folder" in problems(tmp_path / "data" / "dataset.yaml", standard_profile())


def start_check(folder, *arguments):
    command = [sys.executable, "-m", "geoentropy_ros", "check", *arguments]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen(command, cwd=folder, text=True, **pipes)


def test_it_reports_each_topic_and_what_is_doubtful(ros_node, tmp_path):
    from stand_ins.others import Camera
    from stand_ins.ur import Ur

    (tmp_path / "cell.yaml").write_text(
        "extends: ur5e\ncameras: {wrist: {topic: /wrist/color/image_raw, rate_hz: 30}}"
    )
    with Ur(prefix="left_") as arm, Camera(rate_hz=15) as camera:
        arm.clock_offset_ns = 7 * 10**9
        camera.picture = np.random.default_rng(0).integers(0, 256, (120, 160, 3), np.uint8)
        process = start_check(tmp_path, "--robot", "cell.yaml", "--json", "--wait", "60")
        report = json.loads(process.communicate(timeout=90)[0])
    assert (process.returncode, report["ready"]) == (0, True)
    pose, gripper, wrist, _ = report["findings"]
    assert (pose["level"], gripper["level"], wrist["level"]) == ("warning", "ok", "warning")
    assert "Put 'frame: left_base' in the profile" in pose["text"]
    assert "from this computer's clock" in pose["text"]
    assert pose["clock_offset_s"] == pytest.approx(7, abs=0.5)
    assert (wrist["type"], wrist["qos"]) == ("sensor_msgs/msg/Image", "best effort, volatile")
    assert "from the pose's" in wrist["text"]
    assert "Hz, not 30" in wrist["text"]
    assert 0 < report["disk"]["bytes_per_s"] < 15 * camera.picture.nbytes  # compressed
    assert [path.name for path in tmp_path.iterdir()] == ["cell.yaml"]


def test_it_measures_the_gripper_of_the_wrong_profile_and_writes_the_right_one(ros_node, tmp_path):
    from stand_ins.arx import Arx

    with Arx(end_type=2) as arm:
        process = start_check(tmp_path, "--robot", "arx_x5", "--write", "my.yaml", "--wait", "60")
        assert any("press Enter" in line for line in process.stderr)
        arm.play(CYCLES, speed=0.5)
        time.sleep(0.2)
        output = " ".join(process.communicate("\n", timeout=60)[0].split())
    assert "gripper: it reads -3.4, outside the profile's 5 (open) to 0 (closed)" in output
    assert "-3.4 open to 0 closed in 3 cycle(s), but the profile says 5 to 0" in output
    right = load_profile("arx_x5_2025").model_copy(update={"name": "arx_x5"})
    assert load_profile(str(tmp_path / "my.yaml")) == right


def test_without_a_driver_it_fails_with_a_remedy(ros_node, tmp_path):
    process = start_check(tmp_path, "--robot", "ur5e", "--wait", "0", "--write", "my.yaml")
    output, errors = process.communicate(timeout=60)
    assert process.returncode == 1
    assert "pose: nothing publishes it. Is the driver running" in output
    assert "Not ready: 2" in output
    assert "my.yaml was not written" in errors


def test_findings_become_diagnostics(tmp_path):
    diagnostics = pytest.importorskip("geoentropy_ros.nodes.diagnostics")
    profile = standard_profile().model_copy(update={"extra_topics": ("/a", "/b")})
    findings = Rig(tmp_path, profile).session.findings()
    statuses = diagnostics.diagnostics_message(diagnostics.Header(), findings).status
    assert len({status.name for status in statuses}) == len(findings)
    pose = statuses[0]
    assert (pose.name, pose.hardware_id, pose.level) == (
        "geoentropy: pose",
        "/tool_pose",
        pose.ERROR,
    )
    assert {pair.key: pair.value for pair in pose.values}["messages"] == "0"

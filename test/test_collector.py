"""The collector and replay as real processes, over DDS."""

import math
import subprocess
import time
from dataclasses import replace

import pytest
from feeding import audit
from signals import pick_place

pytest.importorskip("rclpy")

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped
from rclpy.qos import qos_profile_sensor_data
from ros_helpers import call, latest, set_parameter, spin_until, start_node
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import String

from geoentropy_ros.datasets.formats import open_dataset
from geoentropy_ros.datasets.recorded import read_info
from geoentropy_ros.episodes.encoding import encode_episode, standard_profile
from geoentropy_ros.nodes import topics


class Arm:
    """Publishes the generic profile's topics: a best-effort pose and a reliable gripper."""

    def __init__(self, node):
        self.node = node
        self.publishers = {
            "/tool_pose": node.create_publisher(PoseStamped, "/tool_pose", qos_profile_sensor_data),
            "/joint_states": node.create_publisher(JointState, "/joint_states", 1000),
        }

    def play(self, episode):
        for message in encode_episode(episode, standard_profile(), time.time_ns()):
            self.publishers[message.topic].publish(message.data)
            time.sleep(0.0005)

    def start(self, episode):
        """Stand at the episode's first pose until the collector agrees to start."""
        still = replace(episode, pose=episode.pose[:1], gripper=episode.gripper[:1])
        spin_until(self.node, lambda: self.play(still) or call(self.node, "start").success)


def test_episodes_by_service_survive_bad_messages_a_kill_and_a_restart(ros_node, tmp_path):
    arm, transits = Arm(ros_node), []
    topics.TRANSIT.subscribe(ros_node, transits.append)
    with start_node("collector", dataset=str(tmp_path), operator="007", task="a: [b]") as collector:
        for seed, action in enumerate(["save", "save", "fail", "discard", "save"]):
            episode = pick_place(seed, rate_hz=50)
            episode.pose.positions[20] = math.nan
            arm.start(episode)
            arm.publishers["/joint_states"].publish(JointState(name=["gripper_joint"]))
            arm.play(episode)
            assert call(ros_node, action).success
        assert "No episode is under way" in call(ros_node, "save").message
        live = latest(ros_node, topics.ENTROPY, lambda entropy: entropy.scored == 3)
        arm.start(episode)
        collector.kill()
    assert [t.provisional.name for t in transits if t.episode == "4"] == ["pick", "place"]
    assert live.h_g == pytest.approx(audit(tmp_path).h_g, abs=1e-9)
    stored = open_dataset(tmp_path).load("0")
    assert (stored.operator, stored.task) == ("007", "a: [b]")

    with start_node("collector", dataset=str(tmp_path), operator="007", quota=5):
        latest(ros_node, topics.STATUS, lambda status: status.prompt == "Quota: 3 of 5.")
        verdict = latest(ros_node, topics.VERDICT, lambda verdict: verdict.episode == "5")
        assert verdict.outcome == "interrupted"
        assert latest(ros_node, topics.STATUS, lambda status: not status.recording).episode == "6"
        assert latest(ros_node, topics.ENTROPY).h_g == pytest.approx(live.h_g, abs=1e-9)


def test_a_missing_or_mistyped_topic_is_named_with_a_remedy(ros_node, tmp_path):
    ros_node.create_publisher(PoseStamped, "/arm/tool_pose", 1)
    ros_node.create_publisher(String, "/joint_states", 1)
    with start_node("collector", dataset=str(tmp_path)):
        status = latest(ros_node, topics.STATUS, lambda s: "Did you mean" in "".join(s.problems))
        refusal = call(ros_node, "start")
    assert "nothing publishes it. Did you mean /arm/tool_pose?" in status.problems[0]
    assert not refusal.success
    assert "carries std_msgs/msg/String, not sensor_msgs/msg/JointState" in refusal.message


def test_a_bad_parameter_ends_in_a_message(ros_node, tmp_path):
    popen = {"stderr": subprocess.PIPE, "text": True}
    with start_node("collector", popen, dataset=str(tmp_path), robot="generik") as collector:
        errors = collector.communicate(timeout=60)[1]
    assert collector.returncode == 1
    assert "Did you mean 'generic'" in errors
    assert "Traceback" not in errors


def test_replay_gives_the_same_result_at_any_speed(ros_node, tmp_path):
    clocks = []
    ros_node.create_subscription(Clock, "/clock", clocks.append, 10)
    for speed in (8.0, 1e6):
        with (
            start_node("collector", dataset=str(tmp_path / str(speed))),
            start_node("replay", episodes=3, speed=speed, wait=60.0, listen=0) as replay,
        ):
            spin_until(ros_node, lambda: replay.poll() is not None, 90)
        assert replay.returncode == 0
    slow, fast = (audit(tmp_path / name) for name in ("8.0", "1000000.0"))
    assert slow.scored == 3
    assert slow.h_g == pytest.approx(fast.h_g, abs=1e-9)
    assert clocks


def test_the_operator_changes_mid_run_and_a_stall_is_reported(ros_node, tmp_path):
    arm, episode = Arm(ros_node), pick_place(0, rate_hz=50)
    health = []
    ros_node.create_subscription(DiagnosticArray, "/diagnostics", health.append, 10)
    with start_node("collector", dataset=str(tmp_path), operator="first", quota="1"):
        for name, value in {"operator": "second", "placement": 0, "task": "other"}.items():
            assert set_parameter(ros_node, "collector", name, value).successful == (name != "task")
        latest(ros_node, topics.STATUS, lambda status: status.prompt == "Quota: 0 of 1.")
        arm.start(episode)
        arm.play(episode)
        latest(ros_node, topics.STATUS, lambda status: "silent" in "".join(status.problems))
        spin_until(ros_node, lambda: any("silent" in s.message for h in health for s in h.status))
        verdict = call(ros_node, "toggle").message
        latest(ros_node, topics.STATUS, lambda status: status.prompt == "QUOTA MET: 1 of 1.")
    assert "2 of 2 transits; pose (/tool_pose): silent" in verdict
    info = read_info(tmp_path / "episodes/000000")
    assert (info.operator, info.placement) == ("second", "0")


def test_replay_refuses_to_play_beside_a_robot(ros_node):
    Arm(ros_node)
    with start_node("replay", {"stderr": subprocess.PIPE, "text": True}, wait=0.0) as replay:
        assert "a robot may be running here" in replay.communicate(timeout=60)[1]

"""Each safety rule, with its fault injected over DDS against the stand-in ARX and UR drivers."""

import fcntl
import math
import os
import pty
import signal
import termios

import numpy as np
import pytest

pytest.importorskip("rclpy")

from policy_rig import BOX, HOME, policy_rig
from rclpy.duration import Duration
from ros_helpers import latest, set_parameter, spin_until
from scipy.spatial.transform import Rotation
from stand_ins.commanded import CommandedArx, CommandedUr
from std_msgs.msg import Empty

from geoentropy_ros.nodes import topics
from geoentropy_ros.nodes.policy_overlay import CHUNK_OVERLAY

MAX_STEP_M = 0.25 / 50 + 1e-9
BOTH = pytest.mark.parametrize("driver", [CommandedArx, CommandedUr])


def assert_held(rig):
    """The last commands are one pose, where the arm is, and the grip was never let go."""
    *_, before, last = rig.arm.targets
    np.testing.assert_array_equal(before.position, last.position)
    np.testing.assert_allclose(last.position, rig.arm.hand.position, atol=1e-9)
    assert rig.arm.grips[-1] == pytest.approx(1)
    assert not rig.is_arx or rig.arm.modes == {4}


def load_checkpoint(rig):
    return set_parameter(rig.node, "act_policy", "checkpoint", str(rig.file))


@BOTH
def test_it_holds_and_stays_disarmed_after_each_fault(ros_node, tmp_path, driver):
    keyboard, terminal = pty.openpty()
    popen = {"preexec_fn": lambda: fcntl.ioctl(terminal, termios.TIOCSCTTY, 0)}
    with policy_rig(ros_node, driver(), tmp_path, popen=popen) as rig:
        arm, rivals = rig.arm, []

        def rival():
            rivals.append(ros_node.create_publisher(arm.command_type, arm.topic, 1))

        def block():
            arm.blocked = True
            rig.script(velocity=[0.2, 0, 0], delay_s=1.0)

        def brief_protective_stop():
            arm.report("safety_mode", mode=3)
            spin_until(ros_node, lambda: rig.statuses and rig.statuses[-1].mode == "disarmed")
            arm.report("safety_mode", mode=1)

        faults = {
            "stopped by the operator": lambda: rig.call("stop"),
            "pose or the gripper reading is": lambda: setattr(arm, "stalled", True),
            "from its command": block,
            "another node commands": rival,
        }
        if rig.is_arx:  # and those faults in which the driver has no part
            faults |= {
                "by the operator": lambda: os.write(keyboard, b"g"),  # any key stops
                "image from 'wrist' is": lambda: setattr(rig.camera, "stalled", True),
                "not finite": lambda: rig.script(closure=math.nan),
                "ZeroDivisionError": lambda: rig.script(raises=True),
                "fell silent": lambda: heart.cancel(),
            }
        else:
            faults["protective"] = brief_protective_stop
            faults["not running"] = lambda: arm.report("robot_program_running", data=False)

        spin_until(ros_node, lambda: rig.statuses and not rig.statuses[-1].problems, 60)
        assert (rig.statuses[-1].mode, arm.targets, arm.grips) == ("disarmed", [], [])
        for reason, inject in faults.items():
            if reason == "fell silent":
                beat = topics.SUPERVISOR.publisher(ros_node)
                heart = ros_node.create_timer(0.1, lambda beat=beat: beat.publish(Empty()))
                spin_until(ros_node, beat.get_subscription_count)
                beat.publish(Empty())  # once that is acknowledged, the node knows of us too
                assert beat.wait_for_all_acked(Duration(seconds=30))
            rig.start()
            assert rig.steps().max() <= MAX_STEP_M
            inject()
            assert reason in rig.disarmed()

            arm.stalled = arm.blocked = rig.camera.stalled = False
            rig.script()
            while rivals:
                rig.refusal("another node commands")
                ros_node.destroy_publisher(rivals.pop())
            assert reason in rig.stopped()  # although the fault is gone
            assert_held(rig)
            arm.hand, since = HOME._replace(closure=arm.hand.closure), arm.cycle  # moved by hand
            spin_until(ros_node, lambda since=since: arm.cycle > since + 10)
    os.close(keyboard)
    os.close(terminal)


@BOTH
def test_commands_start_at_the_measured_pose_and_stay_in_the_limits(ros_node, tmp_path, driver):
    with policy_rig(ros_node, driver(), tmp_path) as rig:
        rig.script(velocity=[0, 0, -20], closure=7)  # its first action is 40 cm under the hand
        spin_until(ros_node, lambda: rig.call("start").success, 60)
        assert "Stop it first" in load_checkpoint(rig).reason
        spin_until(ros_node, lambda: rig.arm.hand.position[2] < BOX["low"][2] + 1e-6)
        rig.call("stop")
        rig.stopped()
        first = rig.arm.targets[0]
        assert math.dist(first.position, HOME.position) <= MAX_STEP_M
        for target in rig.arm.targets:  # so frame and tool offset were both put right
            np.testing.assert_allclose(target.position[:2], HOME.position[:2], atol=1e-6)
            turn = Rotation.from_quat(target.quaternion) * Rotation.from_quat(HOME.quaternion).inv()
            assert turn.magnitude() < 1e-6
            assert target.position[2] >= BOX["low"][2] - 1e-9

        rig.arm.targets.clear()
        rig.statuses.clear()
        assert rig.call("return").success
        spin_until(ros_node, lambda: rig.statuses and "start pose" in rig.statuses[-1].reason, 60)
        np.testing.assert_allclose(rig.arm.hand.position, HOME.position, atol=1e-5)
        assert rig.steps().max() <= 0.3 * MAX_STEP_M
        assert rig.arm.grips[-1] == pytest.approx(1)
        assert rig.call("release").success
        spin_until(ros_node, lambda: rig.arm.grips[-1] == pytest.approx(0))

        rig.stopped()
        rig.script(start_pose=[*HOME.position, *HOME.quaternion, 0.4])
        assert load_checkpoint(rig).successful
        rig.refusal("start with the gripper closed")
        rig.statuses.clear()
        assert rig.call("grip").success
        spin_until(ros_node, lambda: rig.statuses and "is closed" in rig.statuses[-1].reason)
        rig.start()
        rig.process.send_signal(signal.SIGINT)
        spin_until(ros_node, lambda: rig.process.poll() == 0 and rig.arm.is_silent())
        assert_held(rig)


def test_humbles_gripper_action_is_used_where_the_server_has_it(ros_node, tmp_path):
    with policy_rig(ros_node, CommandedUr("GripperCommand"), tmp_path) as rig:
        rig.start()  # which waits for the grip
        rig.call("stop")
        assert rig.call("release").success
        spin_until(ros_node, lambda: rig.arm.grips[-1] == pytest.approx(0))


@BOTH
def test_a_shipped_profile_moves_nothing_until_it_is_confirmed(ros_node, tmp_path, driver):
    with policy_rig(ros_node, driver(), tmp_path, confirmed=False) as rig:
        rig.refusal("No workspace is confirmed")
        rig.refusal("No tool offset is confirmed")
        assert not rig.call("return").success
        assert rig.arm.targets == []


def test_it_refuses_to_arm_and_says_why(ros_node, tmp_path):
    outside = HOME._replace(position=(0.3, 0.0, 0.9))
    with policy_rig(ros_node, CommandedUr(), tmp_path, hand=outside) as rig:
        for script, words in (
            ({"robot": "gen3"}, "robot 'gen3'"),
            ({"size": [480, 640]}, "640x480"),
        ):
            rig.script(**script)
            assert load_checkpoint(rig).successful
            rig.refusal(words)
        rig.script()
        load_checkpoint(rig)
        rig.refusal("outside the workspace")
        assert rig.arm.targets == []


def test_a_dry_run_only_draws(ros_node, tmp_path):
    with policy_rig(ros_node, CommandedArx(), tmp_path, "dry_run:=true", confirmed=False) as rig:
        chunk, _ = latest(ros_node, CHUNK_OVERLAY, lambda array: array.markers[0].points).markers
        assert (len(chunk.points), chunk.header.frame_id) == (20, "arx_home")
        assert "dry run" in rig.call("start").message
        assert ros_node.count_publishers("/arm_cmd") == 0


def test_a_wrong_tool_offset_is_refused_with_the_right_one(ros_node, tmp_path):
    with policy_rig(ros_node, CommandedUr(), tmp_path, tool_m=0.08) as rig:
        rig.refusal("7.0 cm and 0° off")
        assert "position: [0.0, 0.0, 0.15]" in rig.call("release").message
        assert rig.arm.targets == []


def test_another_models_gripper_is_refused(ros_node, tmp_path):
    with policy_rig(ros_node, CommandedArx(end_type=0), tmp_path) as rig:
        rig.refusal("outside the profile's")
        assert rig.arm.targets == []

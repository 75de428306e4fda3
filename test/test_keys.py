"""Keys on a real pseudo-terminal, and joystick buttons, against stand-in services."""

import fcntl
import os
import pty
import subprocess
import termios
import time

import pytest

pytest.importorskip("rclpy")

from ros_helpers import latest, spin_until, start_node
from sensor_msgs.msg import Joy
from std_srvs.srv import Trigger

from geoentropy_ros.errors import UserError
from geoentropy_ros.nodes import topics
from geoentropy_ros.sensing.keyboard import parse_bindings

NO_TERMINAL = {"start_new_session": True, "stderr": subprocess.PIPE, "text": True}


@pytest.fixture
def calls(ros_node):
    calls = []
    for action in topics.ACTIONS:

        def serve(_, response, action=action):
            calls.append(action)
            return response

        ros_node.create_service(Trigger, topics.service_name(action), serve)
    return calls


def test_keys_work_with_no_display_and_piped_input_and_the_mode_is_restored(ros_node, calls):
    keyboard, terminal = pty.openpty()
    mode = termios.tcgetattr(terminal)
    popen = {
        "start_new_session": True,
        "preexec_fn": lambda: fcntl.ioctl(terminal, termios.TIOCSCTTY, 0),
        "env": {name: value for name, value in os.environ.items() if "DISPLAY" not in name},
    }

    def press(text, action):
        """Press until it takes effect, since the services take a moment to be found."""
        for _ in range(60):
            os.write(keyboard, text)
            end = time.monotonic() + 1.0
            spin_until(ros_node, lambda end=end: action in calls or time.monotonic() > end)
            if action in calls:
                return

    with start_node("keys", popen, keys="space=toggle, D=discard, pagedown=fail"):
        assert "[space] start/save" in latest(ros_node, topics.KEY_HELP).data
        press(b"\x1b[6~", "fail")
        press(b" " * 10, "toggle")  # a pedal that is held down
        press(b"D", "discard")
    assert set(calls) == {"fail", "toggle", "discard"}
    assert termios.tcgetattr(terminal) == mode
    os.close(keyboard)
    os.close(terminal)


def test_with_no_terminal_it_names_the_services(ros_node):
    with start_node("keys", NO_TERMINAL) as keys:
        errors = keys.communicate(timeout=60)[1]
    assert keys.returncode == 0
    assert "ros2 service call /geoentropy/start" in errors


def test_a_joystick_button_acts_once_per_press(ros_node, calls):
    joystick = ros_node.create_publisher(Joy, "/joy", 10)

    def press(*buttons):
        for state in ([0, 0, 0], buttons, buttons, buttons):
            joystick.publish(Joy(buttons=state))
        until = time.monotonic() + 0.5
        return spin_until(ros_node, lambda: time.monotonic() > until)

    with start_node("keys", NO_TERMINAL, buttons="0=toggle,2=undo"):
        # Presses are lost until the topic and both services have been found.
        spin_until(ros_node, lambda: press(1, 0, 1) and {"toggle", "undo"} <= set(calls), 60)
        press(0, 0, 0)
        calls.clear()
        press(0, 1, 1)
        spin_until(ros_node, lambda: calls)
        press(0, 0, 0)
    assert calls == ["undo"]


def test_a_mistyped_binding_gets_the_nearest_action():
    with pytest.raises(UserError, match="Did you mean 'discard'"):
        parse_bindings("d=discrad", topics.ACTIONS)

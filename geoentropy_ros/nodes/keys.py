"""The node that turns keys, foot pedals and joystick buttons into the collector's actions."""

from contextlib import suppress
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Joy
from std_msgs.msg import String
from std_srvs.srv import Trigger

from geoentropy_ros.errors import UserError
from geoentropy_ros.nodes import topics
from geoentropy_ros.nodes.spin import Done, declare, run_node
from geoentropy_ros.sensing.keyboard import Keyboard, is_key, parse_bindings

# Three-pedal switches mostly send a, b and c as they come.
DEFAULT_KEYS = "space=toggle b=toggle f=fail c=fail d=discard a=discard u=undo h=set_start"
_WORDS = {"toggle": "start/save", "set_start": "set start pose"}


class Keys(Node):
    def __init__(self) -> None:
        super().__init__("keys")
        keys = declare(self, "keys", DEFAULT_KEYS, "KEY=ACTION pairs.")
        buttons = declare(self, "buttons", "", "Joystick BUTTON=ACTION pairs, such as 0=toggle.")
        joy_topic = declare(self, "joy_topic", "/joy", "Where the joystick is published.")
        self._keys = parse_bindings(keys, topics.ACTIONS)
        self._buttons = parse_bindings(buttons, topics.ACTIONS)
        wrong = [key for key in self._keys if not is_key(key)]
        if wrong := wrong + [button for button in self._buttons if not button.isdecimal()]:
            raise UserError(f"'{wrong[0]}' is neither a key nor the number of a button.")

        self._keyboard = None
        with suppress(OSError):
            self._keyboard = Keyboard()
        if self._keyboard is None:
            self._keys = {}
            self.get_logger().warning(
                "There is no terminal to read keys from. Run `ros2 run geoentropy_ros keys` in "
                "one, or `ros2 service call /geoentropy/start std_srvs/srv/Trigger`, and likewise "
                "save, fail, discard and undo."
            )
            if not self._buttons:
                raise Done
        self._actions = {
            action: self.create_client(Trigger, topics.service_name(action))
            for action in topics.ACTIONS
        }
        self._held: set[int] = set()
        if self._buttons:
            self.create_subscription(Joy, joy_topic, self._on_joy, qos_profile_sensor_data)
        self.create_timer(0.03, self._read_keys, clock=Clock(clock_type=ClockType.STEADY_TIME))
        topics.KEY_HELP.publisher(self).publish(String(data=self._help()))
        self.get_logger().info(self._help())

    def destroy_node(self) -> None:
        if self._keyboard:
            self._keyboard.close()
        super().destroy_node()

    def _help(self) -> str:
        inputs: dict[str, str] = {}
        for name, action in [
            *self._keys.items(),
            *((f"button {b}", a) for b, a in self._buttons.items()),
        ]:
            inputs.setdefault(action, name)
        return "   ".join(
            f"[{name}] {_WORDS.get(action, action)}" for action, name in inputs.items()
        )

    def _read_keys(self) -> None:
        pressed = self._keyboard.read() if self._keyboard else []
        if len(pressed) == 1 and pressed[0] in self._keys:  # more at once is pasted text
            self._call(self._keys[pressed[0]])

    def _on_joy(self, joy: Joy) -> None:
        held = {number for number, state in enumerate(joy.buttons) if state}
        for number in sorted(held - self._held):
            if action := self._buttons.get(str(number)):
                self._call(action)
        self._held = held

    def _call(self, action: str) -> None:
        if self._actions[action].service_is_ready():
            self._actions[action].call_async(Trigger.Request()).add_done_callback(self._tell)
        else:
            self.get_logger().warning(f"No collector is running, so '{action}' did nothing.")

    def _tell(self, answer: Any) -> None:
        self.get_logger().info(answer.result().message)


def main() -> None:
    run_node(Keys)

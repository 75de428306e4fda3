"""How a command asks the nodes for something, and waits for them."""

import time
from collections.abc import Callable
from typing import Any

from rcl_interfaces.srv import SetParameters
from rclpy.client import Client
from rclpy.parameter import Parameter
from std_srvs.srv import Trigger

from geoentropy_ros.errors import UserError
from geoentropy_ros.experiments.trials.run import RefusedError

PATIENCE_S = 120.0  # for starting, loading and saving


class Caller:
    """Calls `poll` for as long as it waits. That spins the node for a moment, and may raise."""

    def __init__(self, poll: Callable[[], object]) -> None:
        self._poll = poll

    def wait(self, seconds: float, unless: Callable[[], object] = bool) -> None:
        end = time.monotonic() + seconds
        while not unless() and time.monotonic() < end:
            self._poll()

    def until(self, condition: Callable[[], object], problem: str) -> None:
        self.wait(PATIENCE_S, unless=condition)
        if not condition():
            raise UserError(problem)

    def trigger(self, client: Client) -> None:
        if not (answer := self._call(client, Trigger.Request())).success:
            raise RefusedError(answer.message)

    def set(self, client: Client, name: str, value: str | int) -> None:
        change = Parameter(name, value=value).to_parameter_msg()
        (result,) = self._call(client, SetParameters.Request(parameters=[change])).results
        if not result.successful:
            raise RefusedError(result.reason)

    def _call(self, client: Client, request: object) -> Any:
        answer = client.call_async(request)
        self.until(answer.done, f"{client.srv_name} does not answer. Is its node still running?")
        return answer.result()

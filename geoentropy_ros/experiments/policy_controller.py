"""A trained policy at the simulated arm, through the control loop that drives real ones."""

import numpy as np

from geoentropy_ros.control.loop import ControlLoop, Reading
from geoentropy_ros.control.runner import Observation, PolicyRunner
from geoentropy_ros.episodes.deployment import Limits
from geoentropy_ros.episodes.fields import Box
from geoentropy_ros.errors import UserError
from geoentropy_ros.policy.inference import Policy
from geoentropy_ros.sim.cameras import CAMERAS
from geoentropy_ros.sim.simulation import CONTROL_RATE_HZ, WORKSPACE, Simulation


class PolicyController:
    """With a `decoy`, the policy is shown that scene: the same arm among other placements."""

    def __init__(self, policy: Policy, decoy: Simulation | None = None) -> None:
        if unknown := [name for name in policy.spec.cameras if name not in CAMERAS]:
            raise UserError(
                f"The checkpoint needs the cameras {', '.join(unknown)}; "
                f"the simulator has {', '.join(CAMERAS)}."
            )
        self._runner, self._decoy = PolicyRunner(policy.predict, policy.spec.rate_hz), decoy
        self._image_size = min(min(size) for size in policy.spec.cameras.values())

    def start(self, simulation: Simulation) -> None:
        if self._decoy:
            self._decoy.reset(simulation.rng.integers(2**31, size=4).tolist())
        self.loop = ControlLoop(Box(low=WORKSPACE[0], high=WORKSPACE[1]), Limits(), CONTROL_RATE_HZ)
        self.loop.run(simulation.time, self._read(simulation), self._runner)

    def step(self, simulation: Simulation) -> None:
        command = self.loop.step(simulation.time, self._read(simulation))
        for arm in filter(None, (simulation, self._decoy)):
            if command is not None:
                arm.command(command[:3], command[3:7], command[7])
        if self._decoy:
            self._decoy.advance(1 / CONTROL_RATE_HZ)

    def _read(self, simulation: Simulation) -> Reading:
        pose, scene = np.r_[(*simulation.pose(), simulation.closure())], self._decoy or simulation
        observation = Observation(simulation.time, pose, lambda: scene.images(self._image_size))
        return Reading(pose, observation=observation)

"""The node that puts a simulated arm on ROS, to rehearse collection and deployment."""

import math
import time
from pathlib import Path
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.parameter import Parameter
from sensor_msgs.msg import CompressedImage, JointState
from std_msgs.msg import Bool
from std_srvs.srv import Trigger

from geoentropy_ros.episodes.images import encode_jpeg
from geoentropy_ros.episodes.standard_types import (
    serialise_compressed,
    serialise_joint,
    serialise_poses,
)
from geoentropy_ros.errors import UserError
from geoentropy_ros.nodes.sim_topics import RESET_SERVICE, SUCCEEDED, SimTopics
from geoentropy_ros.nodes.spin import declare, run_node
from geoentropy_ros.nodes.transport import make_room_for_images
from geoentropy_ros.sim.seeds import evaluation_seed

_MAX_CATCH_UP_S = 0.1  # after a longer pause the scene has simply stood still


class SimArm(Node):
    def __init__(self) -> None:
        from geoentropy_ros.sim.simulation import CAMERA_RATE_HZ, CONTROL_RATE_HZ, Simulation

        super().__init__("sim_arm")
        self._names = names = SimTopics.of(declare(self, "robot", "sim_ur5e", "A sim_ profile."))
        task = declare(self, "task", "pick", "pick, place, push, pile, door or stack.")
        size = declare(self, "size", 96, "Width and height of the images [pixels].")
        self._seed = declare(self, "seed", 0, "Seed of the layouts, as in `sim eval`.")
        self._layout = declare(self, "layout", 0, "Number of the layout that the next reset gives.")
        video = declare(self, "video", "", "Film what follows each reset into this .mp4 file.")
        if self._seed < 0 or self._layout < 0:
            raise UserError("'seed' and 'layout' must not be negative.")
        self._simulation = Simulation(names.profile.name.removeprefix("sim_"), task, size)
        self._lay_out()
        self._film, self._filming = None, False
        if video:
            from geoentropy_ros.experiments.trial_video import TrialVideo

            self._film = TrialVideo(Path(video).expanduser())

        self._pose = self.create_publisher(PoseStamped, names.profile.pose.topic, 100)
        self._gripper = self.create_publisher(JointState, names.gripper.topic, 100)
        self._cameras = {
            name: self.create_publisher(CompressedImage, source.topic, 10)
            for name, source in names.profile.cameras.items()
        }
        self._succeeded = SUCCEEDED.publisher(self)
        self.create_subscription(PoseStamped, names.pose_command, self._on_pose, 1)
        self.create_subscription(JointState, names.gripper_command, self._on_gripper, 1)
        self.create_service(Trigger, RESET_SERVICE, self._reset)
        self._period_s, self._ticks_per_frame = (
            1 / CONTROL_RATE_HZ,
            CONTROL_RATE_HZ // CAMERA_RATE_HZ,
        )
        self._ticks, self._due = 0, time.monotonic()
        self.create_timer(self._period_s, self._tick, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def destroy_node(self) -> None:
        if self._film:
            self._film.close()
        super().destroy_node()

    def _lay_out(self) -> None:
        self._simulation.reset(evaluation_seed(self._seed, self._layout))
        self._command = np.r_[(*self._simulation.pose(), 0.0)]

    def _reset(self, _: Any, response: Any) -> Any:
        """Put the arm back, lay the objects out as `layout` says, and count that parameter up."""
        self._layout = self.get_parameter("layout").value
        self.set_parameters([Parameter("layout", value=self._layout + 1)])
        self._lay_out()
        self._filming = True
        self._succeeded.publish(Bool(data=False))
        response.success, response.message = True, f"Layout {self._layout}."
        return response

    def _on_pose(self, message: PoseStamped) -> None:
        p, q = message.pose.position, message.pose.orientation
        pose = [p.x, p.y, p.z, q.x, q.y, q.z, q.w]
        if math.isfinite(sum(pose)) and math.hypot(*pose[3:]) > 0.5:
            self._command[:7] = pose

    def _on_gripper(self, message: JointState) -> None:
        gripper = self._names.gripper
        if message.position and math.isfinite(message.position[0]):
            self._command[7] = (message.position[0] - gripper.open) / (
                gripper.closed - gripper.open
            )

    def _tick(self) -> None:
        simulation, command, now = self._simulation, self._command, time.monotonic()
        simulation.command(command[:3], command[3:7], command[7])
        self._due, frame_due = max(self._due, now - _MAX_CATCH_UP_S), False
        while self._due <= now + self._period_s / 2:
            simulation.advance(self._period_s)
            self._due, self._ticks = self._due + self._period_s, self._ticks + 1
            frame_due |= self._ticks % self._ticks_per_frame == 0
            if self._film and self._filming:
                self._film(simulation, self._layout)
                is_over = simulation.time >= simulation.task.time_limit_s
                self._filming = not (is_over or simulation.succeeded())
        self._publish(time.time_ns(), images=frame_due)

    def _publish(self, stamp_ns: int, *, images: bool) -> None:
        simulation, gripper, stamps = self._simulation, self._names.gripper, np.array([stamp_ns])
        pose = np.r_[simulation.pose()][None]
        self._pose.publish(*serialise_poses(stamps, self._names.profile.frame, pose))
        reading = np.array([gripper.reading(simulation.closure())])
        self._gripper.publish(*serialise_joint(stamps, str(gripper.joint), reading))
        if not images:
            return
        self._succeeded.publish(Bool(data=simulation.succeeded()))
        for name, rgb in simulation.images().items():
            if name in self._cameras:
                data = serialise_compressed(stamp_ns, name, "jpeg", encode_jpeg(rgb))
                self._cameras[name].publish(data)


def main() -> None:
    make_room_for_images()
    run_node(SimArm)

"""A camera, and an arm that has its pose only in TF."""

import numpy as np
from geometry_msgs.msg import TransformStamped
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Image, JointState

from stand_ins.driver import LATCHED, Driver, header
from stand_ins.interfaces import interface_package


class Camera(Driver):
    """Publishes `picture`, with the frame's number in its last pixel."""

    def __init__(self, name="wrist", rate_hz=30, qos=qos_profile_sensor_data):
        super().__init__(name, rate_hz)
        self.topic = f"/{name}/color/image_raw"
        self.picture = np.full((48, 64, 3), (255, 0, 0), np.uint8)
        self._images = self.node.create_publisher(Image, self.topic, qos)

    def publish(self, stamp):
        picture = self.picture.copy()
        picture[-1, -1] = self.cycle % 256
        height, width, _ = picture.shape
        image = Image(height=height, width=width, encoding="rgb8", step=3 * width)
        image.header = header(stamp, f"{self.node.get_name()}_color_optical_frame")
        image.data.frombytes(picture.tobytes())
        self._images.publish(image)


class TfArm(Driver):
    """`hand` is the frame `flange` in `base_link`. Its mount and its tool are latched once."""

    MOUNT, TOOL = (1.0, 2.0, 0.5), (0.0, 0.0, 0.15)

    def __init__(self):
        super().__init__("robot_state_publisher", 100)
        self._tf_type = interface_package("tf2_msgs").TFMessage
        self._tf = self.node.create_publisher(self._tf_type, "/tf", 100)
        self._joints = self.node.create_publisher(JointState, "/joint_states", 100)
        stamp, unturned = self.node.get_clock().now().to_msg(), (0, 0, 0, 1)
        for link in (("world", "base_link", self.MOUNT), ("flange", "tool", self.TOOL)):
            static = self.node.create_publisher(self._tf_type, "/tf_static", LATCHED)
            static.publish(self._message(stamp, *link, unturned))

    def publish(self, stamp):
        position, quaternion, closure = self.hand
        self._tf.publish(self._message(stamp, "base_link", "flange", position, quaternion))
        self._tf.publish(self._message(stamp, "world", "marker", (0, 0, 0), (0, 0, 0, 1)))
        self._joints.publish(JointState(header=header(stamp), name=["finger"], position=[closure]))

    def _message(self, stamp, parent, child, position, quaternion):
        link = TransformStamped(header=header(stamp, parent), child_frame_id=child)
        p, q = link.transform.translation, link.transform.rotation
        p.x, p.y, p.z, q.x, q.y, q.z, q.w = map(float, (*position, *quaternion))
        return self._tf_type(transforms=[link])

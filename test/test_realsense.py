"""The realsense node on the real library, whose software device stands in for a camera."""

import subprocess
import time
from contextlib import closing, contextmanager

import numpy as np
import pytest

pytest.importorskip("rclpy")
pytest.importorskip("pyrealsense2")

import pyrealsense2 as rs
from rclpy.parameter import Parameter
from ros_helpers import spin_until, start_node
from sensor_msgs.msg import CameraInfo, Image

from geoentropy_ros.errors import UserError
from geoentropy_ros.nodes.realsense import RealSense
from geoentropy_ros.nodes.realsense_camera import Camera, FrameClock, Mode

DOMAINS = rs.timestamp_domain
WIDTH, HEIGHT, MODE = 64, 48, "64x48x30"


class SoftwareCamera:
    def __init__(self, serial="012345670123", colour=(255, 0, 0), shared_sensor=False):
        self.device = rs.software_device()
        self.device.register_info(rs.camera_info.serial_number, serial)
        self.device.register_info(rs.camera_info.usb_type_descriptor, "2.1")
        stereo = self.device.add_sensor("Stereo Module")
        rgb = stereo if shared_sensor else self.device.add_sensor("RGB Camera")
        reds = np.full((HEIGHT, WIDTH, 3), colour, np.uint8)
        depths = np.full((HEIGHT, WIDTH), 12_340, np.uint16)
        self._streams = [
            (rgb, self._add(rgb, rs.stream.color, rs.format.rgb8, 3), reds),
            (stereo, self._add(stereo, rs.stream.depth, rs.format.z16, 2), depths),
        ]
        self.sent_ms = []

    def _add(self, sensor, kind, form, pixel_bytes):
        lens = rs.intrinsics()
        lens.width, lens.height, lens.fx, lens.fy, lens.ppx, lens.ppy = (
            WIDTH,
            HEIGHT,
            60,
            61,
            32,
            24,
        )
        lens.model, lens.coeffs = rs.distortion.brown_conrady, [0.5, 0, 0, 0, 0.25]
        stream = rs.video_stream()
        stream.type, stream.fmt, stream.bpp, stream.uid = kind, form, pixel_bytes, pixel_bytes
        stream.width, stream.height, stream.fps, stream.intrinsics = WIDTH, HEIGHT, 30, lens
        return sensor.add_video_stream(stream).as_video_stream_profile()

    def shoot(self):
        self.sent_ms.append(time.time() * 1000 - 40)
        for sensor, profile, pixels in self._streams:
            if any(each.format() == profile.format() for each in sensor.get_active_streams()):
                frame = rs.software_video_frame()
                frame.profile, frame.pixels = profile, pixels
                frame.stride, frame.bpp = pixels.strides[:2]
                frame.timestamp, frame.domain = self.sent_ms[-1], DOMAINS.global_time
                frame.frame_number, frame.depth_units = len(self.sent_ms), 0.0001
                sensor.on_video_frame(frame)


@contextmanager
def realsense(plugged, **parameters):
    """The node, for the cameras that are in the list `plugged` at each moment.

    The library's context forgets a software device at once, so it cannot list them itself.
    """
    overrides = [Parameter(name, value=v) for name, v in {"color": MODE, **parameters}.items()]
    node = RealSense(lambda: [each.device for each in plugged], parameter_overrides=overrides)
    try:
        yield node
    finally:
        node.destroy_node()


def listen(node, message_type, topic):
    messages = []
    node.create_subscription(message_type, f"/camera/{topic}", messages.append, 10)
    return messages


@pytest.mark.parametrize("shared_sensor", [False, True])
def test_the_chosen_camera_gives_colour_depth_and_their_calibration(ros_node, shared_sensor):
    other, camera = SoftwareCamera("9", (0, 0, 255)), SoftwareCamera(shared_sensor=shared_sensor)
    heard = [
        listen(ros_node, Image, "color/image_raw"),
        listen(ros_node, Image, "depth/image_rect_raw"),
        listen(ros_node, CameraInfo, "color/camera_info"),
    ]
    with realsense([other, camera], serial="_012345670123", depth=MODE):
        spin_until(ros_node, lambda: other.shoot() or camera.shoot() or all(heard))
    colour, depth, info = (messages[0] for messages in heard)
    assert (colour.encoding, colour.step, colour.height) == ("rgb8", 3 * WIDTH, HEIGHT)
    assert list(colour.data) == [255, 0, 0] * WIDTH * HEIGHT
    assert (depth.encoding, set(np.frombuffer(depth.data, "<u2"))) == ("16UC1", {1234})
    assert list(info.k) == [60, 0, 32, 0, 61, 24, 0, 0, 1]
    assert (info.distortion_model, list(info.d)) == ("plumb_bob", [0.5, 0, 0, 0, 0.25])
    assert info.header.frame_id == colour.header.frame_id == "camera_color_optical_frame"
    stamp_ms = colour.header.stamp.sec * 1e3 + colour.header.stamp.nanosec / 1e6
    assert np.abs(np.array(camera.sent_ms) - stamp_ms).min() < 0.01


def test_no_frame_is_lost_while_the_computer_is_busy_for_two_seconds():
    source = SoftwareCamera()
    modes = dict.fromkeys(("color", "depth"), Mode(WIDTH, HEIGHT, 30))
    with closing(Camera(source.device, modes)) as camera:
        for _ in range(60):
            source.shoot()
        streams = [frame.stream for frame in iter(lambda: camera.read(0.1), None)]
    assert streams == ["color", "depth"] * 60


def test_it_waits_for_its_camera_and_takes_no_other_after_a_pulled_cable(ros_node):
    images, plugged = listen(ros_node, Image, "color/image_raw"), []

    def wait_for(colour):
        def shows_it():
            for camera in plugged:
                camera.shoot()
            return images and tuple(images[-1].data[:3]) == colour

        spin_until(ros_node, shows_it)

    with realsense(plugged):
        time.sleep(0.2)
        plugged[:] = [SoftwareCamera("1", (1, 1, 1))]
        wait_for((1, 1, 1))
        plugged[:] = [SoftwareCamera("1", (2, 2, 2)), SoftwareCamera("7", (7, 7, 7))]
        wait_for((2, 2, 2))
    assert {image.data[0] for image in images} == {1, 2}


@pytest.mark.parametrize(
    ("serials", "parameters", "message"),
    [
        ("1", {"color": "1280x720x30"}, "no color mode 1280x720x30. It offers 64x48x30.*USB 2"),
        ("1", {"depth": True}, "a mode such as 640x480x30"),
        ("12", {}, "Several cameras.*1 or 2"),
    ],
)
def test_a_mistake_ends_the_node_with_its_remedy(ros_node, serials, parameters, message):
    cameras = [SoftwareCamera(serial) for serial in serials]
    with pytest.raises(UserError, match=message), realsense(cameras, **parameters) as node:
        spin_until(node, lambda: False)


def test_the_executable_refuses_a_serial_that_was_read_as_a_number(ros_node):
    with start_node("realsense", {"stderr": subprocess.PIPE, "text": True}, serial=123) as process:
        errors = process.communicate(timeout=60)[1]
    assert process.returncode == 1
    assert "Put an underscore before it" in errors
    assert "Traceback" not in errors


def test_the_executable_waits_for_an_absent_camera_until_it_is_stopped(ros_node):
    with start_node("realsense", {"stderr": subprocess.PIPE, "text": True}, serial="0") as process:
        assert any("connected" in line and "Still trying" in line for line in process.stderr)
    assert process.returncode == 0


@pytest.mark.parametrize(
    ("domain", "camera_ms", "error_ms"),
    [
        (DOMAINS.global_time, lambda true_ms: true_ms, 0),
        (DOMAINS.system_time, lambda true_ms: true_ms + 20, 20),
        (DOMAINS.hardware_clock, lambda true_ms: (true_ms - 1.8e12) % 5000, 20),  # it wraps
        (DOMAINS.global_time, lambda true_ms: true_ms + 1.8e12, 20),  # a known fault
    ],
)
def test_stamps_are_on_this_computers_clock_and_free_of_its_jitter(domain, camera_ms, error_ms):
    true_ms = 1.8e12 + np.arange(300) * 100 / 3
    delays_ms = 20 + np.random.default_rng(0).exponential(30, 300) * (np.arange(300) % 50 > 0)
    clock = FrameClock()
    stamps_ns = [
        clock.stamp(camera_ms(t), domain, round((t + delay) * 1e6))[0]
        for t, delay in zip(true_ms, delays_ms)
    ]
    assert np.array(stamps_ns) / 1e6 - true_ms == pytest.approx(error_ms, abs=0.01)

"""A RealSense camera on ROS, for those without the vendor's driver."""

import re
import threading
import time
from array import array
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from typing import TYPE_CHECKING, Any

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node
from rclpy.time import Time
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from geoentropy_ros.errors import UserError
from geoentropy_ros.nodes.spin import declare, run_node
from geoentropy_ros.nodes.transport import make_room_for_images

if TYPE_CHECKING:
    from geoentropy_ros.nodes.realsense_camera import Camera, Frame

_IMAGE_TOPICS = {"color": "image_raw", "depth": "image_rect_raw"}  # as the vendor's driver has them
_QUEUE_DEPTH = 30
_POLL_S = 0.1
_RETRY_S = 1.0
_SILENCE_S = 3.0  # a camera takes about a second to send its first frame


class RealSense(Node):
    """Captures on a thread of its own, and connects again whenever frames stop."""

    def __init__(self, devices: Callable[[], Iterable[Any]] | None = None, **options: Any) -> None:
        super().__init__("camera", **options)
        from geoentropy_ros.nodes import realsense_camera

        self._driver = realsense_camera
        self._serial = self._declare_serial()
        self._modes = {"color": self._declare_mode("color", "640x480x30")}
        if depth := self._declare_mode("depth", ""):
            self._modes["depth"] = depth
        self._devices = devices or realsense_camera.usb_context().query_devices
        self._outlets = {
            stream: (
                self.create_publisher(Image, f"~/{stream}/{_IMAGE_TOPICS[stream]}", _QUEUE_DEPTH),
                self.create_publisher(CameraInfo, f"~/{stream}/camera_info", _QUEUE_DEPTH),
            )
            for stream in self._modes
        }
        self._stopping = threading.Event()
        self._has_streamed = False
        self._capture = ThreadPoolExecutor(1, "capture").submit(self._keep_streaming)
        self.create_timer(_POLL_S, lambda: self._capture.done() and self._capture.result())

    def destroy_node(self) -> None:
        self._stopping.set()
        wait([self._capture])
        super().destroy_node()

    def _declare_serial(self) -> str:
        description = "The camera's serial number, as text. Empty: the only camera."
        descriptor = ParameterDescriptor(description=description, dynamic_typing=True)
        serial = self.declare_parameter("serial", "", descriptor).value
        if not isinstance(serial, str):
            raise UserError(
                f"The serial number was read as the number {serial}, which loses or misreads "
                "leading zeros. Put an underscore before it, as in serial:=_012345678901."
            )
        return serial.strip().removeprefix("_")

    def _declare_mode(self, stream: str, default: str) -> Any:
        text = declare(self, stream, default, f"The {stream} stream's WIDTHxHEIGHTxFPS.")
        if parts := re.fullmatch(r"(\d+)[x,](\d+)[x,@](\d+)", text.lower().replace(" ", "")):
            return self._driver.Mode(*map(int, parts.groups()))
        if text or default:
            raise UserError(f"The parameter '{stream}' is a mode such as 640x480x30, not '{text}'.")
        return None

    def _keep_streaming(self) -> None:
        told = ""
        while not self._stopping.is_set():
            try:
                device = self._driver.find_device(self._devices(), self._serial)
                with closing(self._driver.Camera(device, self._modes)) as camera:
                    self._serial, told = camera.serial, ""  # no other camera may take its place
                    self._stream(camera)
            except (UserError, RuntimeError) as error:
                is_mistake = type(error) is UserError and not self._has_streamed
                if is_mistake:
                    raise
                text = str(error)
                if isinstance(error, RuntimeError):
                    text = f"The camera failed: {text}. Is another program using it?"
                if text != told:
                    self.get_logger().warning(f"{text} Still trying.")
                told = text
                self._stopping.wait(_RETRY_S)

    def _stream(self, camera: "Camera") -> None:
        heard_at = dict.fromkeys(self._modes, time.monotonic())
        infos = {stream: _camera_info(each) for stream, each in camera.intrinsics.items()}
        clocks: dict[str, str] = {}
        while not self._stopping.is_set():
            if frame := camera.read(_POLL_S):
                self._publish(frame, infos[frame.stream])
                heard_at[frame.stream], self._has_streamed = time.monotonic(), True
                if clocks.get(frame.stream) != frame.clock:
                    clocks[frame.stream] = frame.clock
                    self.get_logger().info(
                        f"Camera {camera.serial}: {frame.stream} at {self._modes[frame.stream]}, "
                        f"stamped with {frame.clock}."
                    )
            if time.monotonic() - min(heard_at.values()) > _SILENCE_S:
                raise self._driver.AbsentError(
                    f"The camera {camera.serial} sends no frames. Check its cable."
                )

    def _publish(self, frame: "Frame", info: CameraInfo) -> None:
        info.header = Header(
            stamp=Time(nanoseconds=frame.stamp_ns).to_msg(),
            frame_id=f"{self.get_name()}_{frame.stream}_optical_frame",
        )
        height, width = frame.pixels.shape[:2]
        image = Image(
            header=info.header,
            height=height,
            width=width,
            encoding="rgb8" if frame.stream == "color" else "16UC1",
            step=frame.pixels.nbytes // height,
            data=array("B", frame.pixels.tobytes()),  # the only type that is not checked bytewise
        )
        for publisher, message in zip(self._outlets[frame.stream], (image, info), strict=True):
            publisher.publish(message)


def _camera_info(lens: Any) -> CameraInfo:
    is_fisheye = lens.model.name == "kannala_brandt4"
    return CameraInfo(
        height=lens.height,
        width=lens.width,
        distortion_model="equidistant" if is_fisheye else "plumb_bob",
        d=lens.coeffs[: 4 if is_fisheye else 5],
        k=[lens.fx, 0.0, lens.ppx, 0.0, lens.fy, lens.ppy, 0.0, 0.0, 1.0],
        r=[1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0],
        p=[lens.fx, 0.0, lens.ppx, 0.0, 0.0, lens.fy, lens.ppy, 0.0, 0.0, 0.0, 1.0, 0.0],
    )


def main() -> None:
    make_room_for_images()
    run_node(RealSense)

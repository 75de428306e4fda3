"""One RealSense camera, read through its sensors.

The library's pipeline is not used, since after a pulled cable it blocks far past its timeout.
"""

import time
from collections import deque
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from geoentropy_ros.errors import UserError, needs_extra

with needs_extra("realsense"):
    import pyrealsense2 as rs

_STREAMS = {"color": (rs.stream.color, rs.format.rgb8), "depth": (rs.stream.depth, rs.format.z16)}
_QUEUED_FRAMES = 120  # two seconds of colour and depth, for when the computer is busy
_CLOCK_FRAMES = 150  # more than can queue, so that a backlog shifts no stamp
_MAX_CLOCK_ERROR_NS = 10**9


class Mode(NamedTuple):
    width: int
    height: int
    fps: int

    def __str__(self) -> str:
        return "x".join(map(str, self))


class Frame(NamedTuple):
    stream: str  # "color" or "depth"
    pixels: np.ndarray  # (H, W, 3) RGB, or (H, W) uint16 millimetres
    stamp_ns: int
    clock: str  # what the stamp is, in words


class AbsentError(UserError):
    """The camera is not plugged in, which may yet change."""


class FrameClock:
    """Puts one stream's timestamps on this computer's clock."""

    def __init__(self) -> None:
        self._delays_ns: deque[int] = deque(maxlen=_CLOCK_FRAMES)
        self._last_ns = 0

    def stamp(self, timestamp_ms: float, domain: Any, arrival_ns: int) -> tuple[int, str]:
        own_ns = round(timestamp_ms * 1e6)
        if own_ns < self._last_ns:  # the camera's counter has wrapped
            self._delays_ns.clear()
        self._last_ns = own_ns
        self._delays_ns.append(arrival_ns - own_ns)
        delay_ns = min(self._delays_ns)  # of the frame that was held up least
        if domain == rs.timestamp_domain.hardware_clock or abs(delay_ns) > _MAX_CLOCK_ERROR_NS:
            return own_ns + delay_ns, "the camera's own clock, anchored to the frames' arrival"
        if domain == rs.timestamp_domain.global_time:
            return own_ns, "the camera's time, fitted to this computer's clock"
        return own_ns, "the time of arrival, since the camera's metadata is missing"


class Camera:
    """Streams from its creation until `close`. The library's failures are `RuntimeError`s."""

    def __init__(self, device: Any, modes: Mapping[str, Mode]) -> None:
        self.serial = serial_of(device)
        self._queue = rs.frame_queue(_QUEUED_FRAMES, keep_frames=True)
        self._clocks = {stream: FrameClock() for stream in modes}
        self._sensors: list[Any] = []
        sensors = list(device.query_sensors())
        chosen = {stream: _choose(device, sensors, stream, mode) for stream, mode in modes.items()}
        self.intrinsics = {stream: p.get_intrinsics() for stream, (_, p) in chosen.items()}
        try:
            for sensor in sensors:  # a D405 has both streams on one
                if profiles := [p for owner, p in chosen.values() if owner is sensor]:
                    sensor.open(profiles)
                    self._sensors.append(sensor)
                    sensor.start(self._queue)
        except RuntimeError:
            self.close()
            raise

    def read(self, timeout_s: float) -> Frame | None:
        arrived, frame = self._queue.try_wait_for_frame(round(timeout_s * 1000))
        if not arrived:
            return None
        stream = "depth" if frame.get_profile().stream_type() == rs.stream.depth else "color"
        domain = frame.get_frame_timestamp_domain()
        stamp = self._clocks[stream].stamp(frame.get_timestamp(), domain, time.time_ns())
        pixels = np.asarray(frame.get_data())
        if stream == "depth":  # a D405 counts in tenths of a millimetre
            millimetres = np.rint(pixels * np.float32(1000 * frame.as_depth_frame().get_units()))
            pixels = np.where(millimetres < 2**16, millimetres, 0).astype(np.uint16)
        return Frame(stream, pixels, *stamp)

    def close(self) -> None:
        for sensor in self._sensors:
            for step in (sensor.stop, sensor.close):
                with suppress(RuntimeError):  # it may be gone
                    step()


def usb_context() -> Any:
    """The library's context, without the DDS discovery that its settings file can switch on."""
    return rs.context('{"dds": {"enabled": false}}')


def serial_of(device: Any) -> str:
    return _info(device, rs.camera_info.serial_number)


def find_device(devices: Iterable[Any], serial: str) -> Any:
    """The camera with this serial number or, if that is empty, the only one."""
    found = {serial_of(device): device for device in devices}
    if not found:
        raise AbsentError("No RealSense camera is connected. Check the cable and the udev rules.")
    if not serial and len(found) > 1:
        raise UserError(f"Several cameras are connected. Set 'serial' to {' or '.join(found)}.")
    if serial and serial not in found:
        raise AbsentError(f"The camera {serial} is not connected. Connected: {', '.join(found)}.")
    return found[serial] if serial else found.popitem()[1]


def _choose(device: Any, sensors: list[Any], stream: str, mode: Mode) -> tuple[Any, Any]:
    offers = {}
    for sensor in sensors:
        for profile in sensor.get_stream_profiles():
            if (profile.stream_type(), profile.format()) == _STREAMS[stream]:
                video = profile.as_video_stream_profile()
                offers[Mode(video.width(), video.height(), video.fps())] = sensor, video
    if mode in offers:
        return offers[mode]
    on_usb_2 = _info(device, rs.camera_info.usb_type_descriptor).startswith("2")
    raise UserError(
        f"The camera {serial_of(device)} has no {stream} mode {mode}. "
        f"It offers {', '.join(map(str, sorted(offers))) or 'none'}."
        + (" It is on USB 2; a USB 3 port and cable give more." if on_usb_2 else "")
    )


def _info(device: Any, key: Any) -> str:
    return str(device.get_info(key)) if device.supports(key) else ""

"""Camera messages to RGB arrays and to compressed messages, without cv_bridge."""

import cv2
import numpy as np

from geoentropy_ros.episodes.cdr import Layout, MessageType
from geoentropy_ros.episodes.standard_types import COMPRESSED_IMAGE, IMAGE, serialise_compressed
from geoentropy_ros.errors import UserError

JPEG_QUALITY = 90

# Per encoding: channels, and OpenCV's conversion to BGR. ROS and OpenCV name Bayer
# patterns by different pixels.
_COLOUR_ENCODINGS = {
    "bgr8": (3, None),
    "rgb8": (3, cv2.COLOR_RGB2BGR),
    "bgra8": (4, cv2.COLOR_BGRA2BGR),
    "rgba8": (4, cv2.COLOR_RGBA2BGR),
    "mono8": (1, cv2.COLOR_GRAY2BGR),
    "yuv422": (2, cv2.COLOR_YUV2BGR_UYVY),
    "uyvy": (2, cv2.COLOR_YUV2BGR_UYVY),
    "yuv422_yuy2": (2, cv2.COLOR_YUV2BGR_YUY2),
    "yuyv": (2, cv2.COLOR_YUV2BGR_YUY2),
    "bayer_rggb8": (1, cv2.COLOR_BayerBG2BGR),
    "bayer_bggr8": (1, cv2.COLOR_BayerRG2BGR),
    "bayer_gbrg8": (1, cv2.COLOR_BayerGR2BGR),
    "bayer_grbg8": (1, cv2.COLOR_BayerGB2BGR),
}
_DEPTH_ENCODINGS = ("16UC1", "mono16")


def decode_rgb(message_type: MessageType, data: bytes) -> np.ndarray:
    """The (H, W, 3) uint8 picture in a serialised `Image` or `CompressedImage`."""
    if message_type.name not in (IMAGE, COMPRESSED_IMAGE):
        raise UserError(f"A camera must publish Image or CompressedImage, not {message_type.name}.")
    layout = message_type.layout(data)
    if message_type.name == IMAGE:
        return cv2.cvtColor(_bgr(layout, data), cv2.COLOR_BGR2RGB)
    payload = layout["data"].read(data)
    bgr = cv2.imdecode(payload, cv2.IMREAD_COLOR) if len(payload) else None
    if bgr is None:
        raise UserError(f"A compressed image of format '{layout['format']}' cannot be decoded.")
    return cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)


def encode_jpeg(rgb: np.ndarray) -> np.ndarray:
    return _jpeg(cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))


def compress(image_type: MessageType, data: bytes) -> bytes:
    """Turn a serialised `Image` into a `CompressedImage` with the same header.

    Colour becomes JPEG, and 16-bit depth a lossless PNG.
    """
    layout = image_type.layout(data)
    encoding = layout["encoding"]
    if encoding in _DEPTH_ENCODINGS:
        order = ">" if layout["is_bigendian"].read(data)[0] else "<"
        depth = _pixels(layout, data, 2).copy().view(f"{order}u2").astype(np.uint16)
        form, payload = f"{encoding}; png compressed ", cv2.imencode(".png", depth)[1]
    else:
        form, payload = "bgr8; jpeg compressed bgr8", _jpeg(_bgr(layout, data))
    frame_id = layout["header"]["frame_id"]
    return serialise_compressed(image_type.stamp_ns(data), frame_id, form, payload)


def _jpeg(bgr: np.ndarray) -> np.ndarray:
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].ravel()


def _bgr(layout: Layout, data: bytes) -> np.ndarray:
    encoding = layout["encoding"]
    if encoding not in _COLOUR_ENCODINGS:
        raise UserError(
            f"The image encoding '{encoding}' is not supported. "
            f"Use one of {', '.join(_COLOUR_ENCODINGS)}."
        )
    channels, conversion = _COLOUR_ENCODINGS[encoding]
    pixels = _pixels(layout, data, channels)
    try:
        return pixels if conversion is None else cv2.cvtColor(pixels, conversion)
    except cv2.error as error:
        raise UserError(f"An image's size {pixels.shape[:2]} does not suit {encoding}.") from error


def _pixels(layout: Layout, data: bytes, pixel_bytes: int) -> np.ndarray:
    height, width, step = (int(layout[key].read(data)[0]) for key in ("height", "width", "step"))
    raw = layout["data"].read(data)
    if not (height and 0 < width * pixel_bytes <= step and len(raw) == height * step):
        raise UserError(f"An image of {width}x{height}, step {step}, holds {len(raw)} bytes.")
    return raw.reshape(height, step)[:, : width * pixel_bytes].reshape(height, width, pixel_bytes)

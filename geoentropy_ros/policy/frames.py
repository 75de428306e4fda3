"""Images that were decoded and scaled once, and wait on the disk for training."""

import os
import tempfile
from array import array
from pathlib import Path

import cv2
import numpy as np

from geoentropy_ros.episodes.images import encode_jpeg
from geoentropy_ros.policy.observation import prepare_image

_MAX_RAW_PIXELS = 256 * 256  # an hour of larger images would fill a disk, so they become JPEG


class FrameCache:
    """A file without a name: it goes when the process does, however that ends."""

    def __init__(self, folder: Path, size: tuple[int, int]) -> None:
        self.size = size
        self._raw = size[0] * size[1] <= _MAX_RAW_PIXELS
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self._offsets = array("q", [0])

    def add(self, rgb: np.ndarray) -> int:
        """Store an image of any size, and return its index."""
        image = prepare_image(rgb, self.size)
        written = self._file.write((image if self._raw else encode_jpeg(image)).data)
        self._offsets.append(self._offsets[-1] + written)
        return len(self._offsets) - 2

    def read(self, indices: np.ndarray) -> np.ndarray:
        """The (..., H, W, 3) images at an array of indices."""
        self._file.flush()
        images = np.empty((indices.size, *self.size, 3), np.uint8)
        for image, index in zip(images, indices.ravel().tolist(), strict=True):
            start, end = self._offsets[index : index + 2]
            if self._raw:
                os.preadv(self._file.fileno(), [image.data], start)
            else:
                jpeg = np.frombuffer(os.pread(self._file.fileno(), end - start, start), np.uint8)
                cv2.cvtColor(
                    np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR)), cv2.COLOR_BGR2RGB, image
                )
        return images.reshape(*indices.shape, *self.size, 3)

    def close(self) -> None:
        self._file.close()

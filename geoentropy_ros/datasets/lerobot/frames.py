"""Reading an episode's images, from a video or from a Parquet column."""

import struct
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from geoentropy_ros.datasets.lerobot.files import inside, parquet
from geoentropy_ros.errors import UserError

_SEEK_FROM_S = 0.5  # a frame further ahead is reached sooner from its key frame


def require_whole_video(path: Path) -> None:
    """An MP4 file is a row of boxes. One that was cut short ends inside one, or has no index."""
    end, offset, kinds = path.stat().st_size, 0, set()
    with path.open("rb") as file:
        while offset + 8 <= end:
            file.seek(offset)
            size, kind, long_size = struct.unpack(">I4sQ", file.read(16).ljust(16, b"\0"))
            offset += max(8, {0: end - offset, 1: long_size}.get(size, size))
            kinds.add(kind)
    if offset != end or b"moov" not in kinds:
        raise UserError(f"{path} is cut short, or is no MP4 video.")


def video_frames(path: Path, times: Sequence[float], fps: float) -> Iterator[np.ndarray]:
    """The frame at each of the ascending times [s], to within half a period."""
    import av
    from av.video.reformatter import VideoReformatter

    half, reformatter = 0.5 / fps, VideoReformatter()
    try:
        # Left to guess the format, FFmpeg would follow a playlist to other files.
        with av.open(str(path), format="mp4") as video:
            stream, at, image = video.streams.video[0], -np.inf, None
            for wanted in times:
                if wanted - at > max(_SEEK_FROM_S, 3 * half):
                    video.seek(int((wanted + half / 2) / (stream.time_base or 1)), stream=stream)
                    decoded = video.decode(stream)
                while at < wanted - half and (frame := next(decoded, None)):
                    at, image = frame.time or 0.0, None
                if not abs(at - wanted) <= half or frame is None:
                    raise UserError(f"{path} has no frame at {wanted:.3f} s.")
                if image is None:
                    image = reformatter.reformat(frame, format="rgb24").to_ndarray()
                yield image
    except (av.FFmpegError, IndexError, OverflowError, ValueError) as error:
        raise UserError(f"{path} cannot be decoded: {error}") from error


def column_frames(root: Path, path: Path, key: str, rows: np.ndarray) -> Iterator[np.ndarray]:
    """The images in ascending rows of a Parquet file."""
    with parquet(path) as file:
        if key not in file.schema_arrow.names:
            raise UserError(f"{path} has no column {key}.")
        sizes = [file.metadata.row_group(i).num_rows for i in range(file.num_row_groups)]
        starts = np.cumsum([0, *sizes])
        groups = np.searchsorted(starts, rows, "right") - 1
        for group in np.unique(groups).tolist():
            batches = file.iter_batches(16, [group], [key], use_threads=False)
            first = end = int(starts[group])
            for row in rows[groups == group].tolist():
                while row >= end:
                    cells = next(batches).column(key)
                    first, end = end, end + len(cells)
                yield _decode(root, cells[row - first].as_py(), f"{key} in row {row} of {path}")


def _decode(root: Path, cell: object, where: str) -> np.ndarray:
    import cv2

    if isinstance(cell, dict):
        data = cell.get("bytes") or inside(root, str(cell.get("path"))).read_bytes()
        if (
            data
            and (bgr := cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR)) is not None
        ):
            return cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)
    raise UserError(f"The image {where} cannot be decoded.")

"""Whether there is room to record."""

from geoentropy_ros.sensing.health import Finding, Level

MIN_FREE_BYTES = 200 << 20  # kept free, so that the episode under way can still be closed
_LOW_MINUTES = 60


def check_disk(free_bytes: int, bytes_per_s: float = 0) -> Finding:
    if free_bytes < MIN_FREE_BYTES:
        text = f"the disk is full ({free_bytes >> 20} MiB free). Make room to carry on."
        return Finding("disk", Level.ERROR, text)
    text = f"{free_bytes / 2**30:.1f} GiB free"
    if (minutes := recording_minutes(free_bytes, bytes_per_s)) is None:
        return Finding("disk", Level.OK, text)
    text += f", {minutes:,.0f} minutes of recording at {bytes_per_s * 60 / 2**20:.1f} MiB a minute"
    if minutes < _LOW_MINUTES:
        return Finding("disk", Level.WARNING, f"only {text}. Make room, or use another disk.")
    return Finding("disk", Level.OK, text)


def recording_minutes(free_bytes: int, bytes_per_s: float) -> float | None:
    return max(0, free_bytes - MIN_FREE_BYTES) / bytes_per_s / 60 if bytes_per_s else None

"""What a rosbag2 folder's metadata.yaml declares, at any version."""

from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import yaml

_MAX_BYTES, _MAX_DEPTH = 16 << 20, 32


class Metadata(NamedTuple):
    version: int
    files: list[str]
    counts: Counter[str]  # by topic


def read_metadata(file: Path) -> Metadata | None:
    """None if the file cannot be read as such."""
    try:
        found = _load(file)["rosbag2_bagfile_information"]
        counts: Counter[str] = Counter()
        for topic in found["topics_with_message_count"]:
            counts[topic["topic_metadata"]["name"]] += int(topic["message_count"])
        # Early versions put the name that the folder had then in front.
        files = [Path(name).name for name in found["relative_file_paths"]]
        return Metadata(int(found["version"]), files, counts)
    except (OSError, yaml.YAMLError, LookupError, TypeError, ValueError):
        return None


def _load(file: Path) -> Any:
    """With the loader in C, since a folder may hold thousands. Deep nesting would crash it."""
    if file.stat().st_size > _MAX_BYTES:
        raise ValueError("too large")
    text, depth = file.read_bytes(), 0
    for event in yaml.parse(text, yaml.CBaseLoader):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > _MAX_DEPTH:
            raise ValueError("nested too deeply")
    return yaml.load(text, yaml.CBaseLoader)

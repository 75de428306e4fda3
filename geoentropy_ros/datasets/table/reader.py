"""Reading the plain table format from a CSV or TSV file, or from a folder of them."""

import json
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from geoentropy_ros.datasets.channels.selection import NONE, hint
from geoentropy_ros.datasets.dataset import Dataset
from geoentropy_ros.datasets.export.extras import Extras, parse_extras
from geoentropy_ros.datasets.table.columns import EXTRAS, NAMES
from geoentropy_ros.datasets.table.derived import add_tool_poses, settle_grippers
from geoentropy_ros.datasets.table.episode import EpisodeRows
from geoentropy_ros.datasets.table.header import Header, plain_name, read_header
from geoentropy_ros.datasets.table.rows import Rows, read_lines
from geoentropy_ros.episodes.config import suggest
from geoentropy_ros.episodes.episode import Episode
from geoentropy_ros.errors import UserError

MAX_BYTES = 4 << 30  # of a file, or of a folder's tables together
SUFFIXES = (".csv", ".tsv")
_ARROW_FROM_BYTES = 1 << 20  # below this, PyArrow saves little more than its import takes
_STREAMS = {
    "pose": ("x",),
    "gripper": ("gripper_closed",),
    "target": ("target_x", "target_qx"),
    "commanded_pose": ("cmd_x",),
    "commanded_gripper": ("cmd_gripper_closed",),
}


def table_files(folder: Path) -> list[Path]:
    """The tables directly in a folder, with run2 before run10."""
    try:
        files = [
            file
            for file in folder.iterdir()
            if file.suffix.lower() in SUFFIXES
            and not file.name.startswith((".", "~$"))  # hidden, or a spreadsheet's lock
            and not file.is_dir()
        ]
    except OSError as error:
        raise UserError(f"Cannot read {folder}: {error.strerror}.") from error
    return sorted(files, key=lambda f: (re.sub(r"\d+", lambda n: n[0].zfill(20), f.name), f.name))


def open_table(
    path: Path,
    columns: Mapping[str, str] | None = None,
    urdf: Path | None = None,
    tool_link: str | None = None,
) -> Dataset:
    """Read a table or a folder of them. `columns` maps our column names to the files' own."""
    columns, chain = columns or {}, None
    if urdf:
        from geoentropy_ros.episodes.kinematics import load_chain

        chain = load_chain(urdf, tool_link)
    joints = [plain_name(name) for name in chain.names] if chain else []
    mapping = _mapping(columns, joints)
    in_folder = path.is_dir()
    files = table_files(path) if in_folder else [path]
    if not files:
        raise UserError(f"{path} holds no .csv or .tsv file.")
    size = sum(file.stat().st_size for file in files if file.exists())
    if size > MAX_BYTES:
        raise UserError(
            f"{path} holds {size / 2**30:.1f} GiB, and the limit is {MAX_BYTES >> 30} GiB. "
            "Split it, or leave out the columns that are not needed."
        )

    tables: dict[Path, tuple[Header, Rows]] = {}
    errors: dict[Path, UserError] = {}
    for file in files:
        try:
            tables[file] = _read(file, mapping, joints, quickly=size >= _ARROW_FROM_BYTES)
        except UserError as error:
            errors[file] = error
    extras, all_rows = _extras(tables), [rows for _, rows in tables.values()]
    notes = settle_grippers(path, all_rows, mapping.keys(), is_ours=extras is not None)
    if chain and tables:
        notes.append(add_tool_poses(list(tables.values()), chain, hint(columns, "joint_unit")))

    loaders: dict[str, Callable[[str], Episode]] = {}
    counts: Counter[str] = Counter()
    stems = Counter(file.stem for file in files)
    for file in files:
        name = file.stem if stems[file.stem] == 1 else file.name
        try:
            if file in errors:
                raise errors[file]
            header, rows = tables[file]
            episodes, file_notes = _split(file, header, rows)
        except UserError as error:
            loaders[name] = partial(_refuse, str(error))
            continue
        for label, episode in episodes.items():
            loaders[f"{name}/{label}" if in_folder and label else label or name] = episode.load
        counts.update(_count_streams(rows))
        notes += header.notes
        notes += [f"{file.name}: {note}" if in_folder else note for note in file_notes]
    _require_one_episode(loaders)
    kind = "folder of CSV tables" if in_folder else "CSV table"
    return Dataset(
        path,
        kind,
        list(loaders),
        load=lambda episode_id: loaders[episode_id](episode_id),
        count_streams=lambda: dict(counts),
        settings=(extras or Extras()).settings,
        profile=extras.profile() if extras else None,
        notes=tuple(dict.fromkeys(notes)),
    )


def _mapping(columns: Mapping[str, str], joints: Sequence[str]) -> dict[str, str]:
    """The files' name for each column that the user mapped, and for each joint."""
    mapping = {joint: joint for joint in joints}
    for ours, theirs in columns.items():
        names = list(joints) if plain_name(ours) == "joints" else ours.split(",")
        if not names:
            raise UserError("--column joints needs the arm's URDF. Add --urdf FILE.")
        cells = theirs.split(",") if len(names) > 1 else [theirs]
        if len(cells) != len(names):
            raise UserError(f"--column {ours} must name one column for each of {', '.join(names)}.")
        mapping |= dict(zip(map(plain_name, names), cells, strict=True))
    mapping.pop("joint_unit", None)
    for name in mapping.keys() - {*NAMES, *joints}:
        raise UserError(f"There is no column '{name}' to map to. {suggest(name, NAMES)}")
    for theirs, count in Counter(map(plain_name, mapping.values())).items():
        if count > 1 and theirs != NONE:
            raise UserError(f"The column '{theirs}' is mapped {count} times. Map it only once.")
    return mapping


def _read(
    file: Path, columns: Mapping[str, str], joints: Sequence[str], quickly: bool
) -> tuple[Header, Rows]:
    try:
        data = file.read_bytes()
    except OSError as error:
        raise UserError(f"Cannot read {file}: {error.strerror}.") from error
    if not (encoding := json.detect_encoding(data)).startswith("utf-8"):
        data = data.decode(encoding, "replace").encode()
    header = read_header(file, data, columns, joints)
    if quickly:
        from geoentropy_ros.datasets.table.arrow import read_regular

        if (rows := read_regular(data, header)) is not None:
            return header, rows
    return header, read_lines(file, data, header)


def _extras(tables: Mapping[Path, tuple[Header, Rows]]) -> Extras | None:
    """What the first of our own exports among the tables says of itself."""
    for file, (_, rows) in tables.items():
        for text in filter(None, rows.labels[EXTRAS].texts if EXTRAS in rows.labels else ()):
            return parse_extras(text, f"The column {EXTRAS} of {file}")
    return None


def _split(file: Path, header: Header, table: Rows) -> tuple[dict[str, EpisodeRows], list[str]]:
    """Group the rows by episode, in order of first appearance. Without that column, "" has all."""
    notes = list(table.notes)
    has_values = np.ones(len(table.lines), bool)
    if table.blanks.keys() == table.numbers.keys():
        has_values = ~np.logical_and.reduce(list(table.blanks.values()))
        has_values[list(table.faults)] = True
    if not has_values.any():
        raise UserError(f"{file} has no data below its header on line {header.line}.")

    texts, codes = [""], np.zeros(len(table.lines), np.int32)
    if labels := table.labels.get("episode"):
        texts, codes = labels.texts, labels.codes
        if "" in texts:
            # People name an episode on its first row only, and merged cells are saved that way.
            blank = codes == texts.index("")
            codes = codes[np.maximum.accumulate(np.where(blank, 0, np.arange(len(codes))))]
            if len(orphans := np.flatnonzero(has_values & (codes == texts.index("")))):
                problem = table.faults.get(orphans[0], "episode is blank. Fill it in.")
                raise UserError(f"{file}, line {table.lines[orphans[0]]}: {problem}")
            if count := np.count_nonzero(blank & has_values):
                notes.append(f"{count} rows name no episode, and joined the one above them")

    first_faults = {codes[row]: row for row in reversed(table.faults)}
    order = np.argsort(codes, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)
    return {
        texts[codes[rows[0]]]: EpisodeRows(
            file, header, table, rows, first_faults.get(codes[rows[0]])
        )
        for rows in sorted(groups, key=lambda rows: rows[0])
        if has_values[rows].any()
    }, notes


def _count_streams(table: Rows) -> dict[str, int]:
    return {
        stream: len(table.lines) - int(np.count_nonzero(table.blanks.get(name, False)))
        for stream, names in _STREAMS.items()
        for name in names
        if name in table.numbers
    }


def _refuse(reason: str, _episode_id: str) -> Episode:
    raise UserError(reason)


def _require_one_episode(loaders: Mapping[str, Callable[[str], Episode]]) -> None:
    """A fault that every episode has is the data set's, and is reported once."""
    errors = []
    for episode_id, load in loaders.items():
        try:
            load(episode_id)
        except UserError as error:
            errors.append(str(error))
        else:
            return
    raise UserError(errors[0])

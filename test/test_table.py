from datetime import datetime, timedelta, timezone

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from geoentropy_ros.datasets.table import reader as table
from geoentropy_ros.datasets.table.arrow import read_regular
from geoentropy_ros.datasets.table.header import read_header
from geoentropy_ros.datasets.table.reader import open_table, table_files
from geoentropy_ros.episodes.episode import UnreadableEpisode
from geoentropy_ros.errors import UserError

CLEAN = """\
episode,t,x,y,z,gripper_closed,success
3,0.0,0.1,0.2,-0.3,0,1
3,0.1,0.2,0.3,-0.4,1,1
3,0.2,0.3,0.4,-0.5,0,1
1,0.0,0.4,0.5,-0.6,0,0
1,0.1,0.5,0.6,-0.7,1,0
1,0.2,0.6,0.7,-0.8,1,0
"""
HEADER, *LINES = CLEAN.splitlines()


@pytest.fixture(params=["lines", "arrow"], autouse=True, scope="module")
def reader(request):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(table, "_ARROW_FROM_BYTES", 0 if request.param == "arrow" else 1 << 40)
        yield


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    def read(content, columns=None):
        path = tmp_path_factory.getbasetemp() / "demos.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return open_table(path, columns)

    return read


def summary(dataset):
    return [
        (e.id, e.success, np.c_[e.pose.t, e.pose.positions, e.gripper.closure].round(9).tolist())
        for e in dataset
    ]


def rewritten(header=HEADER, **changes):
    """The clean table, with a function applied to each cell of the named columns."""
    rows = [
        ",".join(
            changes.get(name, str)(cell)
            for name, cell in zip(HEADER.split(","), line.split(","), strict=True)
        )
        for line in LINES
    ]
    return "\n".join([header, *rows, ""])


def times(factor):
    return lambda cell: f"{float(cell) * factor:g}"


def test_a_clean_table(read):
    dataset = read(CLEAN)
    assert summary(dataset) == [
        ("3", True, [[0, 0.1, 0.2, -0.3, 0], [0.1, 0.2, 0.3, -0.4, 1], [0.2, 0.3, 0.4, -0.5, 0]]),
        ("1", False, [[0, 0.4, 0.5, -0.6, 0], [0.1, 0.5, 0.6, -0.7, 1], [0.2, 0.6, 0.7, -0.8, 1]]),
    ]
    assert dataset.count_streams() == {"pose": 6, "gripper": 6}
    assert dataset.notes == dataset.load("3").notes == ()


REGULAR = {
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": "# " + CLEAN.replace(",", " "),
    "padding": CLEAN.replace(",", " , "),
    "byte-order mark": "\ufeff" + CLEAN,
    "header spelling": rewritten(" Episode ,Time,X (m),Y,Z,Gripper Closed,SUCCESS"),
    "empty rows": CLEAN.replace("\n", "\n\n,,,,,,\n"),
    "title": "Bench 2; x, y, z in metres\n\n" + CLEAN,
    "separator hint": "sep=,\n" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "quotes": '"'
    + CLEAN.rstrip().replace(",", '","').replace("\n", '"\n"').replace(".", ",")
    + '"',
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators in rows": rewritten(success=lambda cell: cell + ","),
    "trailing separator in header": rewritten(HEADER + ","),
    "episode 3.0": rewritten(episode=lambda cell: cell + ".0"),
    "savetxt": rewritten("# " + HEADER, episode=lambda cell: f"{int(cell):.18e}"),
    "words": rewritten(
        gripper_closed={"0": "Open", "1": "CLOSED"}.get, success={"0": "no", "1": "TRUE"}.get
    ),
    "epoch": rewritten(t=lambda cell: "174194460" + cell),
    "ISO": rewritten(t=lambda cell: f"2025-03-14T09:30:0{cell}00000000Z"),
    "day first": rewritten(t=lambda cell: f"14/03/2025 09:30:0{cell}"),
    "episode on a row of its own": rewritten(episode=lambda _: "")
    .replace("\n,0.0,0.1", "\n3,,,,,,\n,0.0,0.1")
    .replace("\n,0.0,0.4", "\n1,,,,,,\n,0.0,0.4"),
    "time of day": rewritten(t=lambda cell: f"9:30:0{cell}"),
    "units": rewritten(HEADER.replace(",t,x", ",t [ms],x (mm)"), t=times(1000), x=times(1000)),
    "interleaved": "\n".join([HEADER, *(LINES[i] for i in (0, 3, 1, 4, 2, 5))]),
    "episode named once": CLEAN.replace("3,0.1,0.2", ",0.1,0.2").replace("1,0.2,0.6", ",0.2,0.6"),
}
IRREGULAR = {
    "UTF-16": CLEAN.encode("utf-16"),
    "Latin-1 title": b"Aufnahme f\xfcr B\xe4nke\n" + CLEAN.encode(),
    "joined files": "\n".join([HEADER, *LINES[:3], "\ufeff" + HEADER, *LINES[3:]]),
    "remarks": CLEAN.replace("\n1,0.0", "\n  \n# again, slower\n1,0.0") + "End of export\n",
    "minus sign": CLEAN.replace("-", "\N{MINUS SIGN}"),
    "cell of two lines": rewritten(HEADER + ",remark", success=lambda cell: cell + ',"a,\nb"'),
}


@pytest.mark.parametrize("name", [*REGULAR, *IRREGULAR])
def test_variants_give_the_clean_result(read, name):
    assert summary(read((REGULAR | IRREGULAR)[name])) == summary(read(CLEAN))


@pytest.mark.parametrize("name", REGULAR)
def test_regular_variants_are_read_the_quick_way(name):
    data = REGULAR[name].encode()
    assert len(read_regular(data, read_header(name, data, {})).lines) >= len(LINES)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (HEADER, "no data below its header"),
        (b"PK\3\4\x14\0\0\0" + bytes(range(256)), "not a text file"),
        (rewritten(HEADER.replace("z", "height")), "line 1: .* no column 'z'. It has .*'height'"),
        (rewritten(HEADER.replace("success", "X")), "columns 3 and 7 are both called 'x'"),
        (rewritten(HEADER.replace("success", "qw")), "no column 'qx', 'qy', 'qz'"),
        (rewritten(HEADER.replace("x", "x [in]")), "unknown unit. Use m, cm, mm"),
        (rewritten(gripper_closed=times(255)), "line 3: gripper_closed is 255. Scale"),
        (rewritten(x=times(1000)), r"x runs from 100 to 300.*'x \[mm\]'"),
        (rewritten(t=times(1000)), r"t rises by 100.*'t \[ms\]'"),
        (rewritten(t=lambda _: "1.7E+09"), "more decimals"),
        (rewritten(t=lambda _: "01/02/2025 09:30:00"), "line 2: t is '01/02/2025.*month first"),
        (rewritten(t=lambda cell: str(45730 + float(cell) / 86400)), "counts days"),
        (rewritten(t=lambda _: ""), "line 2: the episode has no time"),
        (rewritten(episode=lambda _: "0"), "line 5: t goes back from 0.2 to 0"),
        (rewritten(success=lambda _: "maybe"), "line 2: success is 'maybe'"),
        (CLEAN.replace(".", ","), "line 2: the line has 11 cells and the header 7"),
        (CLEAN.replace("\n3,0.0", "\n,0.0"), "line 2: episode is blank"),
        (CLEAN.replace("\n1,0.1", '\n"1,0.1'), "line 6 is not valid CSV"),
        (CLEAN + "episode,t,z,y,x,gripper_closed,success\n", "line 8 is a second header"),
        (b"t,x,y,z,operator\n0,0,0,0,Zo\xeb\n", "line 2: operator .* Save the file as UTF-8"),
    ],
)
def test_a_broken_file_is_refused_with_its_cause(read, content, message):
    with pytest.raises(UserError, match=f"demos.csv.*{message}"):
        read(content)


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (CLEAN[:-8], "line 7: the line has 5 cells"),
        (CLEAN.replace("-0.7", "oops"), "line 6: z is 'oops'"),
        (CLEAN.replace("-0.7", '"1,234"'), "line 6: z is '1,234'"),
        (CLEAN.replace("\n1,0.1", "\n\n1,-5"), "line 7: t goes back"),
        (REGULAR["decimal commas"].replace("-0,7", "1.234"), "line 6: z is '1.234'"),
    ],
)
def test_a_damaged_episode_spares_the_others(read, content, reason):
    whole, damaged = read(content)
    assert len(whole.pose) == 3
    assert damaged.id == "1"
    assert reason in damaged.reason


def test_streams_keep_their_own_rates_and_non_finite_samples(read):
    [episode] = read(
        "t,x,y,z,gripper_closed,target_qx,target_qy,target_qz,target_qw,cmd_x,cmd_y,cmd_z,"
        "cmd_gripper_closed,operator,task\n"
        "5.0,,,,0.5,0,0,0,1,,,,,,stack\n"
        "5.5,1,2,3,,,,,,4,5,6,1,A,\n"
        "6.0,nan,2,inf,NaN,,,,,,,,,,\n"
        "6.5,1,,3,NA,,,,,,,,,,\n"
    )
    assert (episode.id, episode.operator, episode.task) == ("demos", "A", "stack")
    np.testing.assert_array_equal(episode.pose.t, [0.5, 1])
    np.testing.assert_array_equal(episode.pose.positions, [[1, 2, 3], [np.nan, 2, np.inf]])
    np.testing.assert_array_equal(episode.gripper.closure, [0.5, np.nan])
    np.testing.assert_array_equal(episode.target.quaternions, [[0, 0, 0, 1]])
    np.testing.assert_array_equal(episode.commanded_pose.positions, [[4, 5, 6]])
    np.testing.assert_array_equal(episode.commanded_gripper.t, [0.5])
    assert episode.notes == ("left out rows with only some of x, y, z: 1, from line 5",)


def test_dates_give_the_time_of_recording(read):
    [episode] = read("t,x,y,z\n2025-03-14 09:30:00+02:00,0,0,0\n2025-03-14T07:30:00.5Z,0,0,1\n")
    assert episode.pose.t.tolist() == [0, 0.5]
    assert episode.recorded_at == datetime(2025, 3, 14, 9, 30, tzinfo=timezone(timedelta(hours=2)))


def test_columns_can_be_mapped(read):
    content = rewritten("demo,t,pos[0],x,z,grip,success")
    mapping = {"episode": "Demo", "x": "pos[0]", "y": "x", "gripper_closed": "grip"}
    assert summary(read(content, mapping)) == summary(read(CLEAN))
    with pytest.raises(UserError, match="no column 'jaw'"):
        read(CLEAN, {"gripper_closed": "jaw"})
    with pytest.raises(UserError, match="Did you mean 'gripper_closed'"):
        read(CLEAN, {"gripper_close": "jaw"})


WIDTHS, WORDS = {"0": "0.08", "1": "0.02"}.get, {"0": "open", "1": "Closed"}.get


@pytest.mark.parametrize(
    ("name", "cells", "remedy"),
    [
        ("gripper", WORDS, None),
        ("Gripper Width [m]", WIDTHS, None),
        ("gripper_open", {"0": "true", "1": "false"}.get, None),
        ("gripper", str, "gripper_closed"),
        ("gripper_pos", WIDTHS, "gripper_open"),
        ("gripper_closed", WIDTHS, "gripper_open"),
        ("gripper_closed", times(255), "gripper_closed"),
    ],
)
def test_a_gripper_is_read_right_or_refused_with_its_remedy(read, name, cells, remedy):
    content = rewritten(HEADER.replace("gripper_closed", name), gripper_closed=cells)
    if remedy:
        with pytest.raises(UserError, match=f"--column '?{remedy}={name}"):
            read(content).load("3")
    assert summary(read(content, {remedy: name} if remedy else {})) == summary(read(CLEAN))


def test_a_gripper_can_be_ruled_out(read):
    for name in ("grip_force", "gripper_closed", "gripper_width"):
        content = rewritten(HEADER.replace("gripper_closed", name))
        assert read(content, {"gripper_closed": "none"}).load("3").gripper is None


def test_a_folder_has_unique_ids_in_natural_order(tmp_path):
    single = "t,x,y,z\n0,0,0,0\n"
    files = {"run10.csv": single, "run2.CSV": single, "a.csv": CLEAN, "a.tsv": CLEAN, "bad.csv": ""}
    for name, content in (files | {".hidden.csv": "", "notes.txt": ""}).items():
        (tmp_path / name).write_text(content)
    assert len(table_files(tmp_path)) == 5
    dataset = open_table(tmp_path)
    assert dataset.ids == ["a.csv/3", "a.csv/1", "a.tsv/3", "a.tsv/1", "bad", "run2", "run10"]
    assert [e.id for e in dataset if isinstance(e, UnreadableEpisode)] == ["bad"]


def test_nothing_and_too_much_are_refused(tmp_path, read, monkeypatch):
    with pytest.raises(UserError, match=r"holds no \.csv"):
        open_table(tmp_path)
    with pytest.raises(UserError, match="No such file"):
        open_table(tmp_path / "gone.csv")
    monkeypatch.setattr(table, "MAX_BYTES", 100)
    with pytest.raises(UserError, match="the limit is"):
        read(CLEAN)


@pytest.mark.parametrize(("count", "separator"), [(1, ","), (40, "\t"), (300, ";"), (20_000, ",")])
def test_random_tables_come_back_exactly(read, count, separator):
    rng = np.random.default_rng(count)
    ids, values = rng.integers(5, size=count), rng.random((count, 8))
    t, has_gripper = np.arange(count) / 128, rng.random(count) < 0.5
    lines = ["episode,t,x,y,z,qx,qy,qz,qw,gripper_closed"]
    for i, row in enumerate(np.c_[ids, t, values].tolist()):
        lines.append(
            ",".join(map(repr, row[:-1])) + "," + (repr(row[-1]) if has_gripper[i] else "")
        )
    text = "\n".join(lines).replace(",", separator)
    dataset = read(text.replace(".", ",") if separator == ";" else text)
    assert dataset.ids == list(dict.fromkeys(map(str, ids)))
    for episode in dataset:
        rows = ids == int(episode.id)
        np.testing.assert_array_equal(episode.pose.t, t[rows] - t[rows][0])
        np.testing.assert_array_equal(
            np.c_[episode.pose.positions, episode.pose.quaternions], values[rows, :7]
        )
        closure = [] if episode.gripper is None else episode.gripper.closure
        np.testing.assert_array_equal(closure, values[rows & has_gripper, 7])


SCRAPS = [
    "",
    *',;."#- \t\n\r\0é1',
    '""',
    "nan",
    "inf",
    "-inf",
    "1e308",
    "NA",
    "open",
    "0x1",
    "\n# ",
]


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@example([(0, 0, ";"), (54, 0, '""')])
@given(
    st.lists(
        st.tuples(st.integers(0, len(CLEAN)), st.integers(0, 4), st.sampled_from(SCRAPS)),
        max_size=3,
    )
)
def test_damage_never_crashes_and_both_readers_agree(read, edits):
    content = CLEAN
    for at, length, scrap in edits:
        content = content[:at] + scrap + content[at + length :]

    def outcome(arrow_from_bytes):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(table, "_ARROW_FROM_BYTES", arrow_from_bytes)
            try:
                return repr(list(read(content)))
            except UserError as error:
                return str(error)

    assert outcome(0) == outcome(1 << 40)

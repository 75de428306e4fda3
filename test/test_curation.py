import json
import math
import shutil
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from audits import as_table, audit_of, detours, in_memory
from hypothesis import given
from hypothesis import strategies as st

from geoentropy_ros.audit.curation import Goal, curate
from geoentropy_ros.datasets.episode_list import apply_episode_list, write_episode_list
from geoentropy_ros.entropy.spectrum import Scatter, spectrum
from geoentropy_ros.entropy.subsets import Pool
from geoentropy_ros.errors import UserError

RADII_M = np.linspace(0.02, 0.1, 24)


def random_pool(rng, count, missing=0):
    """Two phases with clusters of unequal spread. The first episodes may lack the second."""
    sizes = rng.choice([0.3, 1.0], (count, 1)) / np.arange(1, 31)
    first, second = (rng.normal(size=sizes.shape) * sizes + sizes for _ in range(2))
    return Pool([first, second[missing:]], [np.arange(count), np.arange(missing, count)], count)


@pytest.fixture
def table(tmp_path):
    episodes = detours([*RADII_M, 0.9])
    return as_table(tmp_path / "demos.csv", [replace(episodes[0], success=False), *episodes[1:]])


@pytest.fixture
def listed(tmp_path):
    """Episodes, and the file of a list that keeps 20 of them."""
    episodes, file = detours(RADII_M), tmp_path / "list.json"
    write_episode_list(file, curate(audit_of(episodes).board, Goal(20, -math.inf), "x").listing)
    return episodes, file


@given(st.integers(0, 999), st.integers(1, 40), st.sampled_from([1e-2, 1, 1e2]))
def test_adding_each_candidate_equals_scoring_it(seed, count, scale):
    rng = np.random.default_rng(seed)
    points, candidates = rng.normal(size=(count, 12)), scale * rng.normal(size=(5, 12))
    expected = [spectrum(np.vstack([points, candidate])).h_g for candidate in candidates]
    assert Scatter(points).with_each(candidates) == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("size", [1, 2, 5])
def test_adding_an_episode_that_lacks_a_phase(size):
    pool, chosen = random_pool(np.random.default_rng(0), 10, missing=3), np.arange(10) >= 10 - size
    expected = [pool.estimate(chosen | (np.arange(10) == i)).value for i in range(10 - size)]
    assert pool.with_each(chosen)[~chosen] == pytest.approx(expected)


@pytest.mark.parametrize(("keep", "missing"), [(2, 0), (4, 0), (7, 3)])
def test_the_search_matches_trying_every_subset(keep, missing):
    rng = np.random.default_rng(keep)
    pool = random_pool(rng, 10, missing)
    values = [pool.estimate(np.isin(range(10), c)).value for c in combinations(range(10), keep)]
    for target in (-math.inf, math.inf, *rng.choice(values, 5)):
        chosen = pool.nearest(keep, target)
        assert chosen.sum() == keep
        best = np.clip(target, min(values), max(values))
        assert pool.estimate(chosen).value == pytest.approx(best, abs=0.02)


@pytest.mark.parametrize("keep", [10, 300, 900])
def test_feasible_targets_are_reached_among_1000_episodes(keep):
    pool = random_pool(np.random.default_rng(0), 1000)
    low, high = (pool.estimate(pool.nearest(keep, end)).value for end in (-math.inf, math.inf))
    assert low < pool.estimate(np.ones(1000, dtype=bool)).value < high
    for target in np.linspace(low, high, 5):
        assert pool.estimate(pool.nearest(keep, target)).value == pytest.approx(target, abs=0.02)


def test_copies_of_one_episode_never_make_the_lowest_score_undefined():
    episodes = detours([0.05] * 6)
    copies = [replace(episodes[0], id=f"copy {i}") for i in range(6)]
    result = curate(audit_of(episodes + copies).board, Goal(4, -math.inf), "x")
    assert math.isfinite(result.after.h_g)


@pytest.mark.parametrize("options", [[], ["--events", "none"], ["--events", "pauses"]])
@pytest.mark.parametrize("target", ["lowest", "Highest", "1,5"])
def test_an_audit_with_the_list_gives_the_reported_score(geoentropy, table, target, options):
    out, before = table.with_name("list.json"), table.read_bytes()
    arguments = ["--keep", 6, "--target-h-g", target, "--out", out, "--json", *options]
    result = json.loads(geoentropy("curate", table, *arguments)[1])
    moved = shutil.copy(table, table.with_name("moved.csv"))
    report = json.loads(geoentropy("audit", moved, "--episodes", out, "--json")[1])
    assert (report["h_g"], report["scored"]) == (result["h_g"], 6)
    assert [episode["id"] for episode in report["episodes"]] == result["kept"]
    assert table.read_bytes() == before


def test_each_episode_has_a_line_with_its_reason(geoentropy, table):
    out = table.with_name("list.json")
    arguments = ["--drop-outliers", "--keep", 12, "--target-h-g", "highest", "--out", out]
    assert "Outliers: episode 24." in geoentropy("curate", table, *arguments)[1]
    lines = [line for line in out.read_text().splitlines() if '"id"' in line]
    entries = [json.loads(line.rstrip(",")) for line in lines]
    assert [entry["id"] for entry in entries] == list(map(str, range(25)))
    assert "marked as failed" in entries[0]["reason"]
    assert "stands out" in entries[24]["reason"]
    for entry in entries[1:24]:
        assert entry["reason"].startswith("chosen;" if entry["keep"] else "not chosen;")


def test_no_outlier_is_left_behind_a_greater_one():
    board = audit_of(detours([0.02] * 30 + [0.12, 1.0])).board
    result = curate(board, Goal(drop_outliers=True), "x")
    assert sorted(result.outliers) == ["30", "31"]


def test_an_infeasible_target_names_the_range(geoentropy, table):
    def run(target):
        arguments = ["--keep", 10, "--target-h-g", target, "--out", table.with_name("l"), "--json"]
        status, out, err = geoentropy("curate", table, *arguments)
        assert status == ("was not reached" in err)
        return json.loads(out), err

    (result, err), low, high = run(-9), run("lowest")[0]["h_g"], run("highest")[0]["h_g"]
    assert f"reach from {low:.2f} to {high:.2f}" in err
    assert result["h_g"] == pytest.approx(low)
    result, err = run(low + 0.1)
    assert result["h_g"] == pytest.approx(low + 0.1, abs=0.02)
    assert result["reachable"] is None
    assert "not reached" not in err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "Say what to choose"),
        (["--keep", 5], "together with"),
        (["--keep", 5, "--target-h-g", "nan"], "not 'nan'"),
        (["--keep", 1, "--target-h-g", 1], "Keep from 2 to 24"),
        (["--keep", 25, "--target-h-g", 1], "Keep from 2 to 24"),
    ],
)
def test_a_mistake_writes_nothing(geoentropy, table, arguments, cause):
    status, _, err = geoentropy("curate", table, "--out", table.with_name("l"), *arguments)
    assert status == 1
    assert cause in err
    assert list(table.parent.iterdir()) == [table]


def test_only_a_list_is_replaced(geoentropy, table):
    before, out = table.read_bytes(), table.with_name("list.json")
    assert "left alone" in geoentropy("curate", table, "--drop-outliers", "--out", table)[2]
    assert table.read_bytes() == before
    for verb in ("Wrote", "Replaced"):
        assert verb in geoentropy("curate", table, "--drop-outliers", "--out", out)[1]


def test_a_list_for_another_data_set_is_refused(listed):
    episodes, file = listed
    with pytest.raises(UserError, match="holds another motion"):
        apply_episode_list(in_memory(detours(RADII_M, seed=1)), file)
    with pytest.raises(UserError, match="are not there"):
        apply_episode_list(in_memory(episodes[:10]), file)


def test_later_episodes_are_left_out_and_a_changed_one_is_named(listed):
    episodes, file = listed
    changed = apply_episode_list(in_memory(episodes), file).ids[1]
    other = detours(RADII_M, seed=1)[0]
    grown = in_memory([*episodes, replace(other, id="new"), replace(other, id=changed)])
    dataset = apply_episode_list(grown, file)
    assert len(dataset) == 20
    assert "does not name 1" in dataset.notes[-1]
    assert "has changed" in list(dataset)[1].reason


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_list_edited_by_hand(listed, encoding):
    episodes, file = listed
    text = file.read_text().replace('"keep": false', '"keep": true', 1)
    file.write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert len(apply_episode_list(in_memory(episodes), file)) == 21


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"format_version": 1', '"format_version": 2', "upgrade"),
        ('"keep": true', '"keep": false', "keeps no episode"),
        ('"id": "1"', '"id": "2"', "episode 2 twice"),
        ('"reason"', '"reeson"', "Did you mean 'reason'"),
        ("episode list", "shopping list", "not an episode list"),
        ("]\n}", "", "not valid JSON"),
    ],
)
def test_a_damaged_list_is_refused_with_its_cause(listed, old, new, cause):
    episodes, file = listed
    file.write_text(file.read_text().replace(old, new))
    with pytest.raises(UserError, match=cause):
        apply_episode_list(in_memory(episodes), file)


def test_a_list_of_the_first_version_still_opens(tmp_path):
    file = tmp_path / "list.json"
    file.write_text(
        '{"format": "geoentropy episode list", "format_version": 1, "dataset": "demos",'
        ' "goal": "", "h_g": 1.5, "settings": {"frame": "tool"}, "episodes": ['
        '{"id": "0", "keep": false, "reason": "", "fingerprint": [0.4, 0.0, 0.1]},'
        '{"id": "1", "keep": true, "reason": "", "fingerprint": null}]}'
    )
    dataset = apply_episode_list(in_memory(detours([0.1, 0.1])), file)
    assert (dataset.ids, dataset.settings.frame) == (["1"], "tool")

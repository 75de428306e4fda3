"""A study's design, and the report on its table."""

import re
import shutil
from pathlib import Path

import pytest
from scipy.stats import ttest_1samp

from geoentropy_ros.errors import UserError
from geoentropy_ros.experiments.intervals import wilson_interval
from geoentropy_ros.experiments.studies.cells import Recording, Training
from geoentropy_ros.experiments.studies.design import load_study, shipped_studies
from geoentropy_ros.experiments.studies.runner import RESULT_FILE, jobs_left
from geoentropy_ros.experiments.studies.table import write_table

PROJECT = Path(__file__).parents[1]
CELL = {"task": "pick", "episodes": 20, "init": "scratch", "steps": 9, "seed": 1}
CELL |= {"evaluation_seed": 2}


def study_of(folder, **changes):
    (path := folder / "mine.yaml").write_text(f"question: Why?\nx: Steps\ngrid: {CELL | changes}")
    return load_study(path)


def shipped(name, scale="small"):
    return load_study(shipped_studies()[name], scale).cells


@pytest.mark.parametrize("scale", ["small", "paper"])
@pytest.mark.parametrize("name", shipped_studies())
def test_no_shipped_study_uses_a_seed_that_was_tuned_on(name, scale, tmp_path):
    jobs = [job.model_dump() for job in jobs_left(shipped(name, scale), tmp_path)]
    assert min(value for job in jobs for key, value in job.items() if key.endswith("seed")) > 9


def test_a_scale_is_the_sum_of_its_parts():
    seeds = {(cell.robot, cell.seed) for cell in shipped("prior")}
    assert seeds == {("ur5e", 101), ("ur5e", 102), ("ur5e", 103), ("xarm7", 101), ("gen3", 101)}
    assert len(shipped("prior")) == len(seeds) * 5 * 2 * 3


def test_what_cells_share_is_made_once_and_before_them(tmp_path):
    jobs = jobs_left(shipped("ablations"), tmp_path)
    assert len({job.folder(tmp_path) for job in jobs}) == len(jobs) == 35 + 5 + 5 + 6
    assert all(jobs.index(need) < jobs.index(job) for job in jobs for need in job.needs)
    for cell in shipped("ablations"):
        assert cell.task not in {recording.task for recording in cell.pretraining.needs}
    assert len(set(shipped("diversity")) & set(shipped("prior_peak"))) == 15


def test_a_finished_cell_does_not_need_its_data_any_more(tmp_path):
    first, second = study_of(tmp_path, seed=[1, 2]).cells
    first.folder(tmp_path).mkdir(parents=True)
    (first.folder(tmp_path) / RESULT_FILE).touch()
    assert jobs_left([first, second], tmp_path) == [*second.needs, second]


def test_the_folders_of_stored_results_keep_their_names():
    assert Training(**CELL).folder(Path()) == Path("trainings/84aec386f759f116")


def test_spelling_makes_no_other_cell(tmp_path):
    plain = study_of(tmp_path, detour="0.1/0 + 0/1", init="no_hand").cells
    typed = {"task": " Pick", "detour": ".10 / 0+0.0/1", "init": ["No-Hand", "no_hand"]}
    assert study_of(tmp_path, **typed).cells == plain
    first, second = plain[0].needs
    assert isinstance(first, Recording)
    assert first.episodes == second.episodes == 10
    assert first.seed != second.seed


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"stepz": 3}, "Did you mean 'steps'"),
        ({"task": "stak"}, "Did you mean 'stack'"),
        ({"detour": 0.05}, "write r/k"),
        ({"detour": "5/0"}, "r up to 0.15"),
        ({"subset": "random"}, "needs 'keep'"),
        ({"keep": 5}, "needs a 'subset'"),
        ({"detour": "0/0+0/0+0/0"}, "3 equal parts"),
        ({"seed": []}, "0 cells"),
        ({"seed": list(range(200)), "steps": list(range(200))}, "40,000 cells"),
    ],
)
def test_a_mistake_in_the_design_is_named(tmp_path, changes, message):
    with pytest.raises(UserError, match=message):
        study_of(tmp_path, **changes)


def test_listing_and_a_dry_run_make_nothing(tmp_path, geoentropy):
    assert "measure (cells: small 7, paper 21)" in geoentropy("study", "list")[1]
    run = "study", "run", "--out", tmp_path / "out", "--dry-run"
    assert geoentropy(*run, "diversity")[1].endswith("Jobs left: 60.\n")
    assert "Did you mean 'prior'" in geoentropy(*run, "priors")[2]
    assert "no scale 'huge'" in geoentropy(*run, "prior", "--scale", "huge")[2]
    assert not any(tmp_path.iterdir())


@pytest.fixture
def table(tmp_path):
    """Made-up counts, in which the prior gains 2, 4 and 12 points with the three seeds."""
    rows = [
        cell.model_dump() | {"h_g": 2.0, "successes": 10 + gain * (cell.init == "prior")}
        for cell in shipped("prior")
        if (cell.robot, cell.task) == ("ur5e", "pick")
        for gain in [{101: 1, 102: 2, 103: 6}[cell.seed]]
    ]
    write_table(tmp_path / "prior-small.csv", rows[:-1])  # the last cell is not finished
    return tmp_path / "prior-small.csv"


def test_the_report_pools_seeds_and_pairs_the_gains(table, geoentropy):
    status, text, _ = geoentropy("study", "report", table)
    assert status == 0
    interval = "{:.0%} to {:.0%}".format(*wilson_interval(39, 150))
    assert f"| prior | 250 | 2.00 | 26% ({interval}) | 11/50, 12/50, 16/50 |" in text
    low, high = ttest_1samp([2, 4, 12], 0).confidence_interval()
    assert f"| ur5e | prior | scratch | +6.0 | {low:+.1f} to {high:+.1f} | 3 |" in text
    assert table.with_suffix(".png").stat().st_size > 10_000


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("\n1,", "\n2,", "format version 2"),
        ("successes", "wins", "no column 'successes'"),
        (",10\n", ",ten\n", "'ten' for the number successes"),
        (",10\n", ",51\n", "do not fit its trials"),
    ],
)
def test_a_damaged_table_is_refused(table, geoentropy, old, new, message):
    table.write_text(table.read_text().replace(old, new))
    assert message in geoentropy("study", "report", table)[2]


def test_a_page_keeps_its_own_words(table, geoentropy):
    (page := table.with_name("page.md")).write_text("Before.\n")
    geoentropy("study", "report", table, "--page", page)
    page.write_text(first := page.read_text() + "After.\n")
    geoentropy("study", "report", table, "--page", page)
    assert page.read_text() == first
    assert re.fullmatch(r"Before\..*images/prior-small\.png.*After\.\n", first, re.DOTALL)

    page.write_text(unclosed := first.replace("<!-- /prior-small -->", ""))
    assert geoentropy("study", "report", table, "--page", page)[0] == 1
    assert page.read_text() == unclosed


def test_the_results_page_shows_the_committed_tables(tmp_path, geoentropy):
    page = Path(shutil.copy(PROJECT / "docs" / "results.md", tmp_path))
    assert geoentropy("study", "report", *PROJECT.glob("results/*.csv"), "--page", page)[0] == 0
    assert page.read_text() == (PROJECT / "docs" / "results.md").read_text()

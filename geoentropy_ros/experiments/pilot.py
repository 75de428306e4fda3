"""Subsets of one data set at several H_G levels, and the band that their trials point to."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import Field

from geoentropy_ros.audit.curation import EXTREMES, Curation, Goal, curate
from geoentropy_ros.audit.scoreboard import Scoreboard
from geoentropy_ros.datasets.episode_list import read_episode_list, write_episode_list
from geoentropy_ros.datasets.export.atomic import staged
from geoentropy_ros.durable import write_text
from geoentropy_ros.episodes.config import Config, parse_config
from geoentropy_ros.errors import UserError, needs_extra
from geoentropy_ros.experiments.trials.log import read_history
from geoentropy_ros.experiments.trials.plan import FORMAT_VERSION, versioned_json
from geoentropy_ros.experiments.trials.report import Report, Result, is_blind, make_report

PILOT_FILE, TRIALS = "pilot.json", "trials"
MIN_KEEP = 5
MIN_STEP = 0.1  # between two levels; a collection cannot be steered more finely


class Level(Config):
    name: str = Field(pattern=r"^level-\d+$")  # of its checkpoint; its list is NAME.json
    h_g: float  # corrected, since that is what a band is compared with
    phases: dict[str, float] = Field(min_length=1)

    def episode_list(self, folder: Path) -> Path:
        return folder / f"{self.name}.json"


class Pilot(Config):
    format_version: int = FORMAT_VERSION
    dataset: str
    frame: str
    keep: int
    levels: tuple[Level, ...] = Field(min_length=2)  # by rising H_G


@dataclass(frozen=True)
class Proposal:
    band: str | None  # a range for each phase, as `band:=` takes it; None if the trials cannot tell
    results: list[Result]  # by level
    ruled_out: list[str]
    notes: list[str]


def create_pilot(
    board: Scoreboard, dataset: str, out: Path, levels: int, keep: int | None
) -> Pilot:
    """Equally large subsets, evenly spaced from their lowest possible H_G to their highest."""
    scored = board.report().scored
    if (keep := keep or scored // 2) < MIN_KEEP:
        raise UserError(
            f"A subset needs {MIN_KEEP} episodes, and {dataset} has {scored} that count. "
            "Collect more, or raise --keep."
        )

    def subset(target_h_g: float) -> Curation:
        return curate(board, Goal(keep, target_h_g, drop_outliers=True), dataset)

    lowest, highest = map(subset, EXTREMES.values())
    between = np.linspace(lowest.after.h_g, highest.after.h_g, levels)[1:-1].tolist()
    curations = [lowest, *map(subset, between), highest]
    if not np.diff([each.after.h_g_corrected for each in curations]).min() >= MIN_STEP:
        raise UserError(
            f"{keep} episodes of {dataset} reach from an H_G of {lowest.after.h_g:.2f} to "
            f"{highest.after.h_g:.2f}, which gives no {levels} levels that are {MIN_STEP} apart. "
            "Lower --levels or --keep, or add both steadier and more varied demonstrations."
        )
    made = tuple(
        Level(
            name=f"level-{number}",
            h_g=each.after.h_g_corrected,
            phases={
                p.name: p.h_g_corrected for p in each.after.phases if np.isfinite(p.h_g_corrected)
            },
        )
        for number, each in enumerate(curations, 1)
    )
    pilot = Pilot(dataset=dataset, frame=board.frame, keep=keep, levels=made)
    with staged(out) as draft:
        draft.mkdir()
        for level, each in zip(made, curations, strict=True):
            write_episode_list(level.episode_list(draft), each.listing)
        write_text(draft / PILOT_FILE, pilot.model_dump_json(indent=2) + "\n")
    return pilot


def read_pilot(folder: Path) -> Pilot:
    if not (path := folder / PILOT_FILE).is_file():
        raise UserError(f"{folder} holds no {PILOT_FILE}. Make one with geoentropy pilot subsets.")
    return parse_config(Pilot, versioned_json(path.read_bytes(), path), f"{path} is damaged")


def trained_checkpoints(folder: Path) -> list[Path]:
    """The levels' checkpoints, if nothing but their subsets sets them apart."""
    with needs_extra("train"):
        from geoentropy_ros.policy.checkpoint import read_record

    levels, recipes = read_pilot(folder).levels, []
    for level in levels:
        run, listing = read_record(folder / level.name).run, level.episode_list(folder)
        kept = {entry.id for entry in read_episode_list(listing).episodes if entry.keep}
        if run.step < run.recipe.steps:
            raise UserError(f"{folder / level.name} is not trained to the end. Train it further.")
        if not kept.issuperset(run.spec.trained_on.episodes):
            raise UserError(f"{folder / level.name} must be trained with --episodes {listing}.")
        recipes.append((run.recipe, run.spec.architecture, run.spec.trained_on.init))
    if any(recipe != recipes[0] for recipe in recipes):
        raise UserError(
            f"The levels in {folder} were not trained alike. Give all the same options."
        )
    return [folder / level.name for level in levels]


def read_trials(folder: Path, pilot: Pilot) -> Report:
    history = read_history(folder / TRIALS)
    if [each.name for each in history.plan.checkpoints] != [level.name for level in pilot.levels]:
        raise UserError(f"{folder / TRIALS} tries other checkpoints. Use geoentropy pilot plan.")
    if is_blind(history):
        raise UserError(
            f"{history.done} of {len(history.trials)} trials are done, and a band would tell the "
            f"levels apart. Finish them with geoentropy trials run {folder / TRIALS}."
        )
    return make_report(history)


def propose(pilot: Pilot, report: Report) -> Proposal:
    """Each phase's band holds the levels that no other has beaten, and half a step more."""
    beaten = {each.behind for each in report.comparisons if each.decided}
    ruled_out = [level.name for level in pilot.levels if level.name in beaten]
    left = [index for index, level in enumerate(pilot.levels) if level.name not in beaten]
    if not beaten:
        return Proposal(None, report.checkpoints, [], [_why_undecided(report), *report.notes])
    if left != list(range(left[0], left[-1] + 1)):
        note = "A level did worse than those on both its sides, which points to luck in training."
        return Proposal(None, report.checkpoints, ruled_out, [note, *report.notes])

    half_steps = np.pad(np.diff([level.h_g for level in pilot.levels]), 1, "edge") / 2
    below, above = half_steps[left[0]], half_steps[left[-1] + 1]
    good = [pilot.levels[index] for index in left]
    by_phase = ([level.phases.get(name, level.h_g) for level in good] for name in good[0].phases)
    band = "/".join(f"{min(h_g) - below:.2f}..{max(h_g) + above:.2f}" for h_g in by_phase)
    notes = [
        f"No {side} H_G was tried, so a {side} one may be better still."
        for side, index in (("lower", 0), ("higher", len(pilot.levels) - 1))
        if index in left
    ]
    return Proposal(band, report.checkpoints, ruled_out, notes + report.notes)


def _why_undecided(report: Report) -> str:
    if not any(each.successes for each in report.checkpoints):
        return "No trial succeeded. Train for longer, or on larger subsets."
    if all(each.successes == each.trials for each in report.checkpoints):
        return "Every trial succeeded, so H_G does not matter on these placements."
    further = [each.further_trials for each in report.comparisons if each.further_trials]
    if not further:
        return "The levels did so alike that more trials are unlikely to part them."
    return (
        f"No level did clearly worse than another. About {min(further)} more trials of each may "
        "rule one out; geoentropy trials extend adds them."
    )

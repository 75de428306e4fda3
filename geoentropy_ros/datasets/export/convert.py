"""Converting a data set: one pass to plan the output, and one to write it."""

import importlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from geoentropy_ros.datasets.dataset import Dataset, Progress, no_progress
from geoentropy_ros.datasets.export.atomic import staged
from geoentropy_ros.datasets.export.plan import MAX_RATE_HZ, Writer
from geoentropy_ros.datasets.export.survey import Survey
from geoentropy_ros.episodes.cleaning import clean_episode
from geoentropy_ros.episodes.resample import resample_episode
from geoentropy_ros.errors import UserError

MAX_IMAGE_SIDE = 8192


class _Format(NamedTuple):
    module: str
    writer: str
    for_training: bool  # needs one clock and the same cameras throughout, and ignores success


FORMATS = {
    "bag": _Format("export.bag", "BagExport", False),
    "csv": _Format("table.writer", "TableWriter", False),
    "lerobot": _Format("lerobot.writer", "LeRobotWriter", True),
    "robomimic": _Format("robomimic.writer", "RobomimicWriter", True),
}


@dataclass
class Conversion:
    written: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)  # the reason, by episode
    notes: list[str] = field(default_factory=list)
    rate_hz: float | None = None

    @contextmanager
    def leaving_out(self, episode_id: str) -> Iterator[None]:
        try:
            yield
        except UserError as error:
            self.left_out[episode_id] = str(error)


def convert_dataset(
    dataset: Dataset,
    out: Path,
    to: str,
    *,
    rate_hz: float | None = None,
    image_size: tuple[int, int] | None = None,
    keep_failed: bool = False,
    progress: Progress = no_progress,
) -> Conversion:
    """Write a data set at `out`, whole or not at all. `image_size` is height and width."""
    _check(dataset, out, to, rate_hz, image_size)
    dataset.require_known_gripper()
    form, result = FORMATS[to], Conversion(notes=list(dataset.notes))
    with staged(out) as draft:
        survey = Survey(to, form.for_training, image_size)
        for episode_id in progress(dataset.ids, len(dataset), "Reading"):
            with result.leaving_out(episode_id):
                episode = clean_episode(dataset.load(episode_id))
                if form.for_training and not (episode.success or keep_failed):
                    raise UserError("It is marked as failed; --keep-failed would write it.")
                survey.add(episode)
        _require_any(survey.ids, result)
        plan = survey.plan(rate_hz, dataset)
        result.notes += survey.notes
        result.rate_hz = plan.rate_hz
        module = importlib.import_module(f"geoentropy_ros.datasets.{form.module}")
        writer: Writer = getattr(module, form.writer)(draft, plan)
        with closing(writer):
            for episode_id in progress(plan.ids, len(plan.ids), "Writing"):
                with result.leaving_out(episode_id):
                    source = clean_episode(dataset.load(episode_id))
                    episode = survey.with_planned_cameras(source, plan)
                    if plan.rate_hz:
                        episode = resample_episode(episode, plan.rate_hz, survey.reference)
                    writer.add(episode)
                    result.written.append(episode_id)
                    added = episode.notes[len(source.notes) :]
                    result.notes += [f"episode {episode_id}: {note}" for note in added]
            _require_any(result.written, result)
            writer.finish()
    if to == "bag":
        result.notes += _renumbering(plan.ids, result.written)
    return result


def _check(
    dataset: Dataset, out: Path, to: str, rate_hz: float | None, size: tuple[int, int] | None
) -> None:
    if to not in FORMATS:
        raise UserError(f"There is no format '{to}'. Choose one of {', '.join(FORMATS)}.")
    if out.resolve().is_relative_to(dataset.path.resolve()):
        raise UserError(f"{out} would change the input {dataset.path}. Choose a path outside it.")
    if rate_hz is not None and not 0 < rate_hz <= MAX_RATE_HZ:
        raise UserError(
            f"The rate must be above 0 and at most {MAX_RATE_HZ:,} Hz, not {rate_hz:g}."
        )
    if rate_hz and to == "lerobot" and rate_hz != round(rate_hz):
        raise UserError(f"LeRobot needs a whole number of frames a second, not {rate_hz:g}.")
    if size and not all(2 <= side <= MAX_IMAGE_SIDE for side in size):
        raise UserError(f"Each side of an image must have 2 to {MAX_IMAGE_SIDE} pixels.")


def _renumbering(planned: Sequence[str], written: Sequence[str]) -> list[str]:
    from geoentropy_ros.datasets.export.bag import episode_numbers

    numbers = episode_numbers(planned)
    if not (changed := [f"{i} is now {numbers[i]}" for i in written if numbers[i] != i]):
        return []
    return [f"episodes are numbered, so {', '.join(changed[:3])}; each one's notes keep its name"]


def _require_any(ids: Sequence[str], result: Conversion) -> None:
    if not ids:
        reasons = [f"\nEpisode {i}: {why}" for i, why in list(result.left_out.items())[:5]]
        raise UserError(f"There is no episode to write.{''.join(reasons)}")

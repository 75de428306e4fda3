"""`geoentropy train`: an ACT policy from a data set."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from geoentropy_ros.cli.image_size import two_sides
from geoentropy_ros.cli.output import JsonOption, print_json, printable, tell, with_progress
from geoentropy_ros.cli.read_options import with_read_options
from geoentropy_ros.errors import UserError, needs_extra

if TYPE_CHECKING:
    from geoentropy_ros.datasets.dataset import ReadOptions
    from geoentropy_ros.policy.presets import Preset

_IMAGE_SIDES = range(16, 2049)


def _tuning(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, rich_help_panel="Changing the preset")


@with_read_options
def train(
    dataset: Annotated[Path, typer.Argument(help="A data set with camera images.")],
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="The checkpoint's folder. A run in it goes on.")
    ],
    preset: Annotated[
        str, typer.Option(metavar="small|paper", help="small suits a CPU; paper is the full ACT.")
    ] = "small",
    init: Annotated[
        str, typer.Option(metavar="prior|scratch|DIR", help="The weights to start from.")
    ] = "prior",
    seed: Annotated[int, typer.Option(metavar="S", help="Decides every random choice.")] = 0,
    camera: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Use only this camera. Repeatable.")
    ] = None,
    backbone: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="ImageNet ResNet-18 weights, instead of the model hub's."),
    ] = None,
    bf16: Annotated[
        bool, typer.Option(help="Multiply in bf16 when paper trains on a CPU that has it.")
    ] = True,
    steps: Annotated[int | None, _tuning("N", "Training steps.")] = None,
    prior_steps: Annotated[int | None, _tuning("N", "Pretraining steps.")] = None,
    batch: Annotated[int | None, _tuning("N", "Samples a step, over all processes.")] = None,
    prior_batch: Annotated[int | None, _tuning("N", "The same, in pretraining.")] = None,
    learning_rate: Annotated[float | None, _tuning("X", "The highest learning rate.")] = None,
    image_size: Annotated[str | None, _tuning("HxW", "What images are scaled to.")] = None,
    as_json: JsonOption = False,
    *,
    options: "ReadOptions",
) -> None:
    """Train an ACT policy, starting from the geometric prior."""
    from geoentropy_ros.datasets.formats import open_dataset

    chosen = _preset(preset, image_size).with_changes(
        steps=steps,
        prior_steps=prior_steps,
        batch=batch,
        prior_batch=prior_batch,
        learning_rate=learning_rate,
        seed=seed,
    )
    data = open_dataset(dataset, options)
    with needs_extra("train"):
        from geoentropy_ros.experiments import training, training_curves

    named = init.lower() in (training.PRIOR, training.SCRATCH)
    start = init.lower() if named else Path(init).expanduser().resolve()
    plan = training.Plan(chosen, start, camera or (), backbone, allow_bf16=bf16)
    run = training.train(data, out, plan, training.Reporter(tell, with_progress))
    if run and as_json:
        print_json(run.model_dump(mode="json"))
    elif run:
        print(training_curves.describe_point(run.curve[-1]))
        print(
            printable(f"The policy is in {out}, with its losses in {training_curves.PICTURE_FILE}.")
        )


def _preset(name: str, image_size: str | None) -> "Preset":
    from geoentropy_ros.policy.presets import find_preset

    preset = find_preset(name)
    if image_size is None:
        return preset
    sides = two_sides(image_size, "96x128")
    if any(side not in _IMAGE_SIDES for side in sides):
        raise UserError(f"Each side of --image-size is {_IMAGE_SIDES[0]} to {_IMAGE_SIDES[-1]}.")
    return replace(preset, image_size=sides, keeps_image_shape=False)

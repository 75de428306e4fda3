"""`geoentropy prior`: synthetic scenes to pretrain on."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from geoentropy_ros.cli.image_size import two_sides
from geoentropy_ros.cli.output import printable, tell, with_progress
from geoentropy_ros.cli.shared_options import with_options
from geoentropy_ros.errors import UserError

if TYPE_CHECKING:
    from geoentropy_ros.prior.config import PriorConfig

prior = typer.Typer(help="Generate geometric scenes to pretrain on.", no_args_is_help=True)

_MAX_EPISODES, _MAX_PREVIEWED = 100_000, 60


def _option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, rich_help_panel="The scenes")


def _config(
    seed: Annotated[int, typer.Option(metavar="S", min=0, help="Decides every random choice.")] = 0,
    robot: Annotated[
        str | None, _option("NAME|FILE", "Take the workspace and cameras from a profile.")
    ] = None,
    like: Annotated[
        Path | None, _option("DATASET", "Take them, and the rate, from a data set.")
    ] = None,
    motion: Annotated[
        list[str] | None, _option("pick|place|push", "Only this motion. Repeatable.")
    ] = None,
    ablation: Annotated[
        str | None, _option("NAME", "From the paper: black, random-motion, no-hand or spheres.")
    ] = None,
    image_size: Annotated[
        str | None, _option("HxW", "Of every camera; 128x128 unless given or taken.")
    ] = None,
    rate: Annotated[
        float | None, _option("HZ", "Steps a second; 10 unless given or taken.")
    ] = None,
) -> "PriorConfig":
    from geoentropy_ros.episodes.config import parse_config
    from geoentropy_ros.prior.config import PriorConfig

    fields: dict[str, Any] = {**_model(robot, like).model_dump(), "seed": seed}
    if motion:
        fields["motions"] = list(dict.fromkeys(",".join(motion).lower().replace(",", " ").split()))
    if ablation:
        fields["ablation"] = ablation.lower().replace("-", "_")
    if rate is not None:
        fields["rate_hz"] = rate
    if image_size:
        fields["image_size"] = two_sides(image_size, "480x640")
        fields["cameras"] = [camera | {"size": None} for camera in fields["cameras"]]
    return parse_config(PriorConfig, fields, "options")


def _model(robot: str | None, like: Path | None) -> "PriorConfig":
    from geoentropy_ros.episodes.profile import load_profile
    from geoentropy_ros.prior.config import PriorConfig

    profile = load_profile(robot) if robot else None
    if like:
        from geoentropy_ros.datasets.dataset import ReadOptions
        from geoentropy_ros.datasets.formats import open_dataset
        from geoentropy_ros.experiments.prior_data import prior_like

        return prior_like(open_dataset(like, ReadOptions(robot=profile)), profile)
    if profile and not (profile.scene and profile.scene.workspace):
        tell("The profile states no workspace, so the default one is used.")
    return PriorConfig.for_robot(profile) if profile else PriorConfig()


@prior.command()
@with_options(_config)
def generate(
    out: Annotated[Path, typer.Argument(help="The folder of the new data set.")],
    episodes: Annotated[
        int, typer.Option(metavar="N", min=1, max=_MAX_EPISODES, help="Split over the motions.")
    ] = 600,
    *,
    options: "PriorConfig",
) -> None:
    """Write pick, place and push episodes as a data set."""
    from geoentropy_ros.experiments.prior_data import write_prior

    write_prior(out, options, episodes, with_progress)
    print(f"Wrote {episodes:,} episode{'s' * (episodes > 1)} to {printable(out)}.")


@prior.command()
@with_options(_config)
def preview(
    file: Annotated[Path, typer.Argument(help="A new .png file for a sheet, or .mp4 for a video.")],
    episodes: Annotated[
        int, typer.Option(metavar="N", min=1, max=_MAX_PREVIEWED, help="Show the first N.")
    ] = 6,
    *,
    options: "PriorConfig",
) -> None:
    """Show what generate would write with the same options."""
    suffix = file.suffix.lower()
    if suffix not in (".png", ".mp4"):
        raise UserError(f"A preview's name must end in .png or .mp4: {file}")
    from geoentropy_ros.datasets.export.atomic import staged
    from geoentropy_ros.prior.generate import prior_episode
    from geoentropy_ros.prior.preview import sheet_png, video_mp4

    shown = with_progress((prior_episode(i, options) for i in range(episodes)), episodes, "Drawing")
    with staged(file) as draft:
        draft.write_bytes(
            sheet_png(shown) if suffix == ".png" else video_mp4(shown, options.rate_hz)
        )
    print(f"Wrote {printable(file)}.")

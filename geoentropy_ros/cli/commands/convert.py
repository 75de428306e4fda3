"""`geoentropy convert`: a data set in another format."""

import signal
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from geoentropy_ros.cli.image_size import two_sides
from geoentropy_ros.cli.output import JsonOption, print_json, printable, with_progress
from geoentropy_ros.cli.read_options import with_read_options

if TYPE_CHECKING:
    from geoentropy_ros.datasets.dataset import ReadOptions


@with_read_options
def convert(
    context: typer.Context,
    path: Annotated[Path, typer.Argument(help="A data set in any format that info reads.")],
    out: Annotated[Path, typer.Argument(help="The new file or folder.")],
    to: Annotated[str, typer.Option(metavar="bag|lerobot|robomimic|csv", help="Its format.")],
    rate: Annotated[
        float | None,
        typer.Option(metavar="HZ", help="Rows a second. Default: the cameras', else the data's."),
    ] = None,
    image_size: Annotated[
        str | None, typer.Option(metavar="WIDTHxHEIGHT", help="Scale every image to this size.")
    ] = None,
    keep_failed: Annotated[
        bool, typer.Option("--keep-failed", help="Write failed episodes to lerobot or robomimic.")
    ] = False,
    as_json: JsonOption = False,
    *,
    options: "ReadOptions",
) -> None:
    """Write a data set as LeRobot, robomimic, CSV or our own bags."""
    from geoentropy_ros.datasets.export.atomic import require_free
    from geoentropy_ros.datasets.export.convert import convert_dataset
    from geoentropy_ros.datasets.formats import open_dataset

    require_free(out)
    for ending in (signal.SIGTERM, signal.SIGHUP):  # leave by the way that removes the draft
        if signal.getsignal(ending) == signal.SIG_DFL:
            context.call_on_close(partial(signal.signal, ending, signal.SIG_DFL))
            signal.signal(ending, lambda number, _: sys.exit(128 + number))
    result = convert_dataset(
        open_dataset(path, options),
        out,
        to.strip().lower(),
        rate_hz=rate,
        image_size=two_sides(image_size, "320x240")[::-1] if image_size else None,
        keep_failed=keep_failed,
        progress=with_progress,
    )
    if as_json:
        print_json({"path": str(out), **vars(result)})
        return
    for note in result.notes:
        print(printable(f"Note: {note}"))
    for episode_id, reason in result.left_out.items():
        print(printable(f"Left out episode {episode_id}: {reason}"))
    count, total = len(result.written), len(result.written) + len(result.left_out)
    clock = f" at {result.rate_hz:g} Hz" if result.rate_hz else ""
    print(printable(f"Wrote {count:,} of {total:,} episodes{clock} to {out}"))

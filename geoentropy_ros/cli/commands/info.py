"""`geoentropy info`: what a data set holds."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from geoentropy_ros.cli.output import JsonOption, console, print_json, printable
from geoentropy_ros.cli.read_options import with_read_options

if TYPE_CHECKING:
    from geoentropy_ros.datasets.dataset import ReadOptions


@with_read_options
def info(
    path: Annotated[Path, typer.Argument(help="A CSV file or a recorded data set.")],
    as_json: JsonOption = False,
    *,
    options: "ReadOptions",
) -> None:
    """Show a data set's format, episodes and streams."""
    from geoentropy_ros.datasets.formats import open_dataset

    dataset = open_dataset(path, options)
    streams = dataset.count_streams()
    if as_json:
        print_json(
            {
                "path": str(path),
                "format": dataset.format,
                "episodes": len(dataset),
                "streams": [{"name": name, "count": int(n)} for name, n in streams.items()],
                "settings": dataset.settings.model_dump(mode="json"),
                "notes": list(dataset.notes),
            }
        )
        return

    from rich import box
    from rich.table import Column, Table

    out = console()
    out.print(printable(path), style="bold")
    out.print(f"Format: {printable(dataset.format)}\nEpisodes: {len(dataset):,}")
    for name, value in dataset.settings.model_dump(mode="json", exclude_defaults=True).items():
        out.print(printable(f"Setting {name}: {value}"))
    table = Table(
        Column("stream", overflow="fold"), Column("samples", justify="right"), box=box.SIMPLE_HEAD
    )
    for name, count in streams.items():
        table.add_row(printable(name), f"{count:,}")
    out.print(table)
    for note in dataset.notes:
        out.print(f"Note: {printable(note)}")

"""`geoentropy info`: what a path holds, and how it would be read."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from geoentropy_ros.cli.output import JsonOption, console, print_json, printable
from geoentropy_ros.cli.read_options import with_read_options

if TYPE_CHECKING:
    from geoentropy_ros.datasets.dataset import ReadOptions


@with_read_options
def info(
    path: Annotated[Path, typer.Argument(help="A data set, a bag, or a folder of bags or tables.")],
    as_json: JsonOption = False,
    *,
    options: "ReadOptions",
) -> None:
    """Show what a path holds, and how it would be read."""
    from geoentropy_ros.datasets.formats import inspect_dataset

    dataset = inspect_dataset(path, options)
    streams = dataset.count_streams()
    document = {
        "path": str(path),
        "format": dataset.format,
        "episodes": len(dataset),
        "streams": [{"name": name, "count": int(count)} for name, count in streams.items()],
        "sources": dict(dataset.sources),
        "settings": dataset.settings.model_dump(mode="json"),
        "notes": list(dict.fromkeys((*dataset.notes, *dataset.find_damage()))),
        "problem": dataset.problem or None,
    }
    if as_json:
        print_json(document)
    else:
        _print(document, dataset.settings.model_dump(mode="json", exclude_defaults=True))


def _print(document: dict[str, Any], settings: dict[str, Any]) -> None:
    from rich import box
    from rich.table import Column, Table

    out = console()
    out.print(printable(document["path"]), style="bold", soft_wrap=True)
    lines = [f"Format: {document['format']}", f"Episodes: {document['episodes']:,}"]
    lines += [
        f"{role[0].upper()}{role[1:]}: {where}" for role, where in document["sources"].items()
    ]
    lines += [
        f"Setting {name}: {(', '.join(value) or 'none') if isinstance(value, list) else value}"
        for name, value in settings.items()
    ]
    out.print("\n".join(map(printable, lines)))
    table = Table(
        Column("stream", overflow="fold"), Column("samples", justify="right"), box=box.SIMPLE_HEAD
    )
    for stream in document["streams"]:
        table.add_row(printable(stream["name"]), f"{stream['count']:,}")
    out.print(table)
    for note in document["notes"]:
        out.print(f"Note: {printable(note)}", soft_wrap=True)
    if document["problem"]:
        out.print(f"No episodes can be read. {printable(document['problem'])}", soft_wrap=True)

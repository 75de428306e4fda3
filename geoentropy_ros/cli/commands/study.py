"""`geoentropy study`: run a grid of simulated experiments, and report on it."""

import os
from pathlib import Path
from typing import Annotated

import typer

from geoentropy_ros.cli.output import printable, tell
from geoentropy_ros.errors import UserError

study = typer.Typer(help="Run grids of simulated experiments.", no_args_is_help=True)


@study.command("list")
def list_studies() -> None:
    """Name the shipped studies, with their cells at each scale."""
    from geoentropy_ros.episodes.config import load_config
    from geoentropy_ros.experiments.studies.design import Design, load_study, shipped_studies

    for name, path in shipped_studies().items():
        design = load_config(Design, path)
        sizes = (f"{scale} {len(load_study(path, scale).cells)}" for scale in design.scales)
        print(f"{name} (cells: {', '.join(sizes)})\n    {design.question}")


@study.command()
def run(
    name: Annotated[str, typer.Argument(help="A shipped study, or a YAML file.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Its folder. Studies can share one.")],
    scale: Annotated[
        str, typer.Option(metavar="small|paper", help="small suits two cores.")
    ] = "small",
    jobs: Annotated[
        int | None, typer.Option(min=1, help="Processes on this machine. Default: one a core.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Use this Dask cluster instead.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only name the jobs that are left.")
    ] = False,
) -> None:
    """Run the cells that are not finished, and write the study's table and picture."""
    from geoentropy_ros.datasets.destination import check_replaceable
    from geoentropy_ros.experiments.studies import design, runner
    from geoentropy_ros.experiments.studies.table import collect_rows, write_table

    chosen, root = design.load_study(design.find_design(name), scale), out.expanduser().resolve()
    left, table, failures = runner.jobs_left(chosen.cells, root), root / f"{chosen.name}.csv", 0
    if dry_run:
        print(*left, f"Jobs left: {len(left)}.", sep="\n")
        return

    def save() -> bool:
        if rows := collect_rows(chosen, root):
            write_table(table, rows)
        return bool(rows)

    root.mkdir(parents=True, exist_ok=True)
    check_replaceable(table, "format_version,", "a study's table")
    tell(f"Jobs left: {len(left)}.")
    with runner.open_executor(scheduler, jobs or len(os.sched_getaffinity(0))) as executor:
        for number, (job, cause) in enumerate(runner.run_jobs(left, root, executor), 1):
            ending = f"FAILED: {job}. {cause}" if cause else f"done: {job}"
            tell(f"{number} of {len(left)} {ending}")
            failures += bool(cause)
            save()
    if save():
        from geoentropy_ros.experiments.studies.report import make_report

        _print_lines(make_report(table, chosen.design, table.with_suffix(".png")))
        print(printable(f"Wrote {table} and {chosen.name}.png."))
    if failures:
        raise UserError(f"Jobs that failed: {failures}. The same command tries them again.")


@study.command()
def report(
    tables: Annotated[list[Path], typer.Argument(help="CSV tables that `study run` wrote.")],
    page: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Renew this Markdown page, and images/ beside it."),
    ] = None,
) -> None:
    """Print each table's summary, and draw its picture beside it."""
    from geoentropy_ros.experiments.studies.report import design_of, make_report, update_page

    for table in tables:
        if page:
            update_page(page, table)
            print(printable(f"Renewed {table.stem} in {page}."))
        else:
            _print_lines(make_report(table, design_of(table), table.with_suffix(".png")) + "\n")


def _print_lines(text: str) -> None:
    print(*map(printable, text.split("\n")), sep="\n")

"""From a table of results to its picture, and to its tables in Markdown."""

import re
from pathlib import Path

from matplotlib import rc_context

from geoentropy_ros.durable import write_text
from geoentropy_ros.episodes.config import load_config
from geoentropy_ros.errors import UserError
from geoentropy_ros.experiments.studies import measure_report, success_report
from geoentropy_ros.experiments.studies.design import Design, shipped_studies
from geoentropy_ros.experiments.studies.table import read_table


def design_of(table: Path) -> Design:
    """`NAME-SCALE.csv` belongs to the `NAME.yaml` beside it, or to the shipped study."""
    name = table.stem.rpartition("-")[0] or table.stem
    beside = table.with_name(f"{name}.yaml")
    if not (path := beside if beside.exists() else shipped_studies().get(name)):
        raise UserError(f"{table} belongs to no shipped study. Put its design in {beside}.")
    return load_config(Design, path)


@rc_context({"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False})
def make_report(table: Path, design: Design, picture: Path) -> str:
    """Draw the picture, and return the Markdown tables."""
    if design.kind == "measure":
        rows = read_table(table, measure_report.NUMBERS, measure_report.OTHERS)
        text, figure = measure_report.tables(rows), measure_report.figure(rows)
    else:
        rows = read_table(table, success_report.NUMBERS, success_report.OTHERS)
        if not all(0 <= row["successes"] <= row["trials"] > 0 for row in rows):
            raise UserError(f"{table} has a row whose successes do not fit its trials. Mend it.")
        text, figure = success_report.tables(rows, design), success_report.figure(rows, design)
    figure.suptitle(design.question, x=0.01, ha="left", weight="bold", wrap=True)
    picture.parent.mkdir(exist_ok=True)
    figure.savefig(picture)
    return text


def update_page(page: Path, table: Path) -> None:
    """Replace what stands between the table's two marks, or add it to the end of the page."""
    picture = Path("images", f"{table.stem}.png")
    old, design = page.read_text("utf-8"), design_of(table)
    start, end = f"<!-- {table.stem} -->", f"<!-- /{table.stem} -->"
    marked = re.compile(f"{re.escape(start)}.*?{re.escape(end)}", re.DOTALL)
    if not old.count(start) == old.count(end) == len(marked.findall(old)):
        raise UserError(f"In {page}, each {start} needs one {end} after it.")
    tables = make_report(table, design, page.parent / picture)
    block = f"{start}\n![{design.question}](<{picture}>)\n\n{tables}\n{end}"
    new, found = marked.subn(lambda _: block, old)
    write_text(page, new if found else f"{old}\n{block}\n")

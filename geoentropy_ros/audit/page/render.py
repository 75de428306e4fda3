"""Filling the page's templates, and writing the file."""

import base64
import hashlib
import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from geoentropy_ros.audit.findings import MAX_GROUPS, Audit, mismatch, short_names
from geoentropy_ros.audit.next_steps import Commands, comparison, next_steps
from geoentropy_ros.audit.page import figures
from geoentropy_ros.audit.page.axis import Axis
from geoentropy_ros.audit.report import Score
from geoentropy_ros.datasets.destination import check_replaceable
from geoentropy_ros.durable import write_text
from geoentropy_ros.entropy.guidance.band import Band
from geoentropy_ros.episodes.faults import LONG_IDLE_S
from geoentropy_ros.text import printable

_FOLDER = Path(__file__).parent


def check_destination(file: Path) -> None:
    check_replaceable(file, "<!-- geoentropy audit -->", "an audit's page")


def write_page(
    file: Path, audits: Sequence[Audit], band: Band | None = None, options: Sequence[str] = ()
) -> None:
    """Write the page. `options` are those that the commands on it must repeat."""
    check_destination(file)
    names = short_names(audits)
    sets = [_view(audit, name, band, options) for audit, name in zip(audits, names, strict=True)]
    style, script = ((_FOLDER / name).read_text("utf-8") for name in ("page.css", "page.js"))
    template = _environment().get_template("page.html")
    page = template.render(
        sets=sets,
        band=band,
        comparison=comparison(audits) if len(audits) > 1 else None,
        mismatch=mismatch(audits),
        style=Markup(style),
        script=Markup(script),
    )
    write_text(file, page)


def _view(audit: Audit, name: str, band: Band | None, options: Sequence[str]) -> dict[str, Any]:
    phases = audit.board.phases()[: figures.MAX_PHASES] if audit.report.scored else []
    cards = figures.cards(audit, phases)
    return {
        "name": name,
        "audit": audit,
        "report": audit.report,
        "steps": next_steps(audit, band, Commands(str(audit.dataset.path), options)),
        "curve": audit.board.curve(),
        "cards": cards,
        "bundles": figures.bundles(phases, cards),
    }


def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_FOLDER),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: value if isinstance(value, Markup) else printable(value),
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.tests["finite"] = math.isfinite
    environment.filters |= {"number": _number, "prose": _prose, "digest": _digest}
    environment.globals |= {
        "curves": figures.curves,
        "score_axis": _score_axis,
        "LONG_IDLE_S": LONG_IDLE_S,
        "MAX_GROUPS": MAX_GROUPS,
    }
    return environment


def _number(value: float, style: str = ".2f") -> str:
    return re.sub("^-", "−", format(value, style)) if math.isfinite(value) else "–"


def _prose(text: str) -> Markup:
    return Markup(re.sub(r"\bH_G\b", "H<sub>G</sub>", escape(printable(text))))


def _digest(text: str) -> str:
    """What lets the page's own style and script through its content security policy."""
    return f"sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}"


def _score_axis(scores: Sequence[Score], band: Band | None) -> Axis:
    values = [value for score in scores for value in (score.h_g, *score.interval)]
    return Axis([*values, *((band.low, band.high) if band else ())], 6, 94)

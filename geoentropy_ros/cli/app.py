"""Gathering the commands, and how their failures end."""

import importlib
import pkgutil
import sys

import typer

from geoentropy_ros.cli import commands
from geoentropy_ros.cli.output import tell
from geoentropy_ros.errors import UserError

app = typer.Typer(
    help="Measure the Geometric Entropy (H_G) of robot demonstrations.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for name in (module.name for module in pkgutil.iter_modules(commands.__path__)):
    command = getattr(importlib.import_module(f"{commands.__name__}.{name}"), name)
    if isinstance(command, typer.Typer):
        app.add_typer(command, name=name)
    else:
        app.command()(command)


def main() -> None:
    try:
        app(prog_name="geoentropy")
    except KeyboardInterrupt:
        sys.exit(130)
    except UserError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}." if error.filename else str(error))


def _fail(message: str) -> None:
    for line in f"Error: {message}".split("\n"):
        tell(line)
    sys.exit(1)

"""The list of commands, and how their failures end."""

import sys

import typer

from geoentropy_ros.cli.audit import audit
from geoentropy_ros.cli.demo import demo
from geoentropy_ros.cli.info import info
from geoentropy_ros.cli.output import printable
from geoentropy_ros.cli.restore import restore
from geoentropy_ros.errors import UserError

# Each command imports what is heavy inside its function, so that `--help` stays quick.
COMMANDS = (demo, audit, info, restore)

app = typer.Typer(
    help="Measure the Geometric Entropy (H_G) of robot demonstrations.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in COMMANDS:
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
    print("Error:", "\n".join(map(printable, message.split("\n"))), file=sys.stderr)
    sys.exit(1)

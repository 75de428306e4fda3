"""The list of commands, and how their failures end."""

import sys

import typer

from geoentropy_ros.cli.audit import audit
from geoentropy_ros.cli.info import info
from geoentropy_ros.cli.output import printable
from geoentropy_ros.errors import UserError

# Each command imports what is heavy inside its function, so that `--help` stays quick.
COMMANDS = (audit, info)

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
    except (UserError, OSError) as error:
        sys.exit("Error: " + "\n".join(map(printable, str(error).split("\n"))))

"""`geoentropy check`: whether an arm, its cameras and the disk are ready for collection."""

import select
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from geoentropy_ros.cli.output import JsonOption, print_json, tell
from geoentropy_ros.errors import UserError

if TYPE_CHECKING:
    from geoentropy_ros.collection.calibration import GripperRange

_MEASURE_S = 2.0
_PROMPT = (
    "\nClose the gripper fully, on nothing, and open it fully, three times.\n"
    "Leave it open and press Enter. To skip this, press Enter now. "
)


def check(
    robot: Annotated[
        str, typer.Option(help="Profile name or file. Default: the data set's.", show_default=False)
    ] = "",
    dataset: Annotated[Path, typer.Option(help="The folder to record into.")] = Path("dataset"),
    gripper: Annotated[
        bool | None,
        typer.Option(
            help="Measure the gripper's range. Default: in a terminal.", show_default=False
        ),
    ] = None,
    write: Annotated[
        Path | None, typer.Option(help="Write a new profile file with the measured range.")
    ] = None,
    wait: Annotated[float, typer.Option(min=0, help="Seconds to wait for silent topics.")] = 3.0,
    as_json: JsonOption = False,
) -> None:
    """Check an arm's topics, its gripper and the disk before collecting. Nothing is moved."""
    from geoentropy_ros.cli.check_output import findings_document, print_findings, profile_text
    from geoentropy_ros.collection.calibration import check_range
    from geoentropy_ros.collection.checkup import Checkup, check_dataset, free_bytes
    from geoentropy_ros.datasets.recorded import MANIFEST_FILE, read_manifest
    from geoentropy_ros.episodes.profile import load_profile, shipped_profiles
    from geoentropy_ros.sensing.health import Level, check_inputs
    from geoentropy_ros.sensing.inputs import Inputs

    dataset = dataset.expanduser()
    if not robot and not (dataset / MANIFEST_FILE).exists():
        raise UserError(f"Give --robot a profile file or one of {', '.join(shipped_profiles())}.")
    if write and (write.exists() or not write.parent.is_dir() or gripper is False):
        raise UserError("--write needs a new file in a folder that exists, and no --no-gripper.")
    profile = load_profile(robot) if robot else read_manifest(dataset).profile
    try:
        from geoentropy_ros.nodes.listener import listening
    except ImportError as error:
        raise UserError("This needs ROS 2. Source it, or start this with ./run check.") from error

    is_asked = bool(gripper or write)
    is_offered = gripper is None and not as_json and sys.stdin.isatty() and sys.stderr.isatty()
    inputs = Inputs(profile)
    ranges: dict[str, GripperRange | None] = {}
    tell(f"Listening to {len(inputs.streams)} topic(s)...")
    with listening(inputs) as take:
        checkup = Checkup(inputs, take)
        checkup.wait_for_drivers(wait)
        bytes_per_s = checkup.measure_bytes_per_s(_MEASURE_S)
        grippers = checkup.grippers()
        if grippers and (is_asked or is_offered):
            print(_PROMPT, file=sys.stderr, flush=True)
            ranges = checkup.measure_ranges(_has_pressed_enter)
        findings = check_inputs(inputs)
        topic_facts = [finding.facts() for finding in findings]
    measured = {name: found for name, found in ranges.items() if found}
    if measured or is_asked:
        findings += [check_range(name, grippers[name], found) for name, found in ranges.items()]
    findings += check_dataset(dataset, profile, bytes_per_s)

    lines = profile_text(robot, profile, measured, write) if measured else ""
    if write and lines:
        write.write_text(lines, "utf-8")
    if as_json:
        disk = (free_bytes(dataset), bytes_per_s)
        print_json(findings_document(profile, findings, topic_facts, measured, *disk))
    else:
        print_findings(profile, findings, topic_facts, lines, write)
    if write and not lines:
        raise UserError(f"{write} was not written, since no gripper's range was measured.")
    if any(finding.level == Level.ERROR for finding in findings):
        raise typer.Exit(1)


def _has_pressed_enter() -> bool:
    is_ready = bool(select.select([sys.stdin], [], [], 0)[0])
    if is_ready:
        sys.stdin.readline()
    return is_ready

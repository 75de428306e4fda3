"""Health findings as standard ROS diagnostics."""

from collections.abc import Iterable

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from std_msgs.msg import Header

from geoentropy_ros.sensing.health import Finding, Level

_LEVELS = {
    Level.OK: DiagnosticStatus.OK,
    Level.WARNING: DiagnosticStatus.WARN,
    Level.ERROR: DiagnosticStatus.ERROR,
}


def diagnostics_message(header: Header, findings: Iterable[Finding]) -> DiagnosticArray:
    return DiagnosticArray(header=header, status=[_status(finding) for finding in findings])


def _status(finding: Finding) -> DiagnosticStatus:
    facts = finding.facts()
    topic = finding.stream.topic if finding.stream else ""
    # Viewers keep one status per name, and all extra topics are called alike.
    name = (
        f"{finding.name} {topic.replace('/', ' ').strip()}"
        if finding.name == "extra"
        else finding.name
    )
    return DiagnosticStatus(
        level=_LEVELS[finding.level],
        name=f"geoentropy: {name}",
        message=finding.text,
        hardware_id=topic,
        values=[KeyValue(key=key, value=str(v)) for key, v in facts.items() if v is not None],
    )

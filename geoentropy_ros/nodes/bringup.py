"""What collection consists of. The launch file and the demo both start it from here."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import yaml

from geoentropy_ros.errors import UserError
from geoentropy_ros.resources import config_dir

PACKAGE = "geoentropy_ros"
Parameters = dict[str, str | bool | int | float]


@dataclass(frozen=True)
class NodeSpec:
    executable: str  # also the node's name
    parameters: Parameters

    def command(self, parameter_file: Path | None = None) -> list[str]:
        """The command line that `ros2 run` would give it."""
        arguments = [str(executable_path(self.executable)), "--ros-args"]
        if parameter_file:
            arguments += ["--params-file", str(parameter_file)]
        for name, value in self.parameters.items():
            arguments += ["-p", f"{name}:={_as_yaml(value)}"]
        return arguments


def collection_nodes(
    collector: Parameters, monitor: Parameters, keys: Parameters | None = None
) -> list[NodeSpec]:
    """The nodes of a collection, each with the parameters that override `parameter_file()`.

    Without `keys` there is no operator, as in the demo.
    """
    nodes = [NodeSpec("collector", collector), NodeSpec("monitor", monitor)]
    return nodes if keys is None else [*nodes, NodeSpec("keys", keys)]


def parameter_file() -> Path:
    return config_dir() / "collect.yaml"


def rviz_arguments(frame: str) -> list[str]:
    return ["-d", str(config_dir() / "collect.rviz"), "-f", frame]


def pose_frame(robot: str, dataset: str) -> str:
    """The frame that the overlays will be in.

    `ros2 launch` runs this with the system's Python, which has none of our libraries. So it only
    peeks at the profile, and leaves it to the collector to say what is wrong with it.
    """
    name, folder = robot or str(Path(dataset, "dataset.yaml")), Path()
    with suppress(OSError, yaml.YAMLError, AttributeError, KeyError):
        for _ in range(10):  # along `extends`
            shipped = config_dir() / "robots" / f"{name.lower()}.yaml"
            path = shipped if shipped.is_file() else folder / Path(name).expanduser()
            data = yaml.safe_load(path.read_bytes())
            keys = {key.lower(): value for key, value in data.get("profile", data).items()}
            if "frame" in keys:
                return str(keys["frame"])
            name, folder = keys["extends"], path.parent
    return "base_link"


def executable_path(name: str) -> Path:
    try:
        from ament_index_python.packages import get_package_prefix

        return Path(get_package_prefix(PACKAGE), "lib", PACKAGE, name)
    except (ImportError, KeyError, OSError) as error:
        raise UserError(
            "This needs ROS 2 and the built package. Start it with ./run in a clone of the "
            "project, or source the install/setup.bash of the colcon workspace."
        ) from error


def _as_yaml(value: object) -> str:
    style = '"' if isinstance(value, str) else None  # quoted, so that text stays text
    return yaml.safe_dump(value, default_style=style, width=1 << 20).splitlines()[0]

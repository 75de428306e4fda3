"""Collect demonstrations: the collector, the monitor, the keys and RViz."""

import shutil
import sys

from launch import LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    LogInfo,
    OpaqueFunction,
    RegisterEventHandler,
    Shutdown,
)
from launch.event_handlers import OnProcessExit, OnProcessIO
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from geoentropy_ros.nodes import bringup

# Per node. An empty value leaves the matter to the parameter file or to the data set.
ARGUMENTS = {
    "collector": {
        "robot": "Robot profile: a shipped name or a YAML file. Empty: as recorded, or generic.",
        "dataset": "Folder to record into; an existing data set is continued. Empty: ./dataset.",
        "task": "What is demonstrated, in words. It is stored with the data set.",
        "operator": "Who demonstrates. It is stored with each episode.",
        "placement": "Where the objects lie, such as a mark's name. It is stored likewise.",
        "quota": "How many scored episodes each operator should give. Empty: no quota.",
        "auto": "true: episodes start and end with the arm's motion. Empty: false.",
        "frame": "Axes of the score: target, tool or base. Empty: target if published, else base.",
        "events": "Gripper events of a whole episode, such as close,open. Empty: the commonest.",
        "settings": "YAML file with further settings for cutting and scoring.",
    },
    "monitor": {
        "band": "Target H_G: a number, LOW..HIGH, or a data set to be like. Empty: no advice.",
    },
    "keys": {
        "keys": "KEY=ACTION pairs. Empty: space starts and saves, f fails, d discards, u undoes.",
        "buttons": "Joystick BUTTON=ACTION pairs, such as 0=toggle,1=discard. Empty: none.",
    },
}
SWITCHES = {
    "rviz": "Whether to start RViz.",
    "dashboard": "Whether the monitor fills the terminal, if there is one, or prints lines.",
}
# Launch reads its children's output through a pipe, where the monitor would print plain lines.
ON_THE_TERMINAL = """sh -c 'exec "$0" "$@" >/dev/tty'"""


def start(context):
    def value(name):
        return LaunchConfiguration(name).perform(context)

    given = {
        node: {name: value(name) for name in names if value(name)}
        for node, names in ARGUMENTS.items()
    }
    dashboard = value("dashboard").lower() == "true" and sys.stdout.isatty()
    nodes = {
        spec.executable: Node(
            package=bringup.PACKAGE,
            executable=spec.executable,
            parameters=[
                LaunchConfiguration("params_file"),
                {name: ParameterValue(v, value_type=str) for name, v in spec.parameters.items()},
            ],
            output="screen",
            prefix=ON_THE_TERMINAL if dashboard and spec.executable == "monitor" else None,
            on_exit=Shutdown() if spec.executable == "collector" else None,
        )
        for spec in bringup.collection_nodes(**given)
    }
    actions = [*(repeat_errors(nodes["monitor"]) if dashboard else []), *nodes.values()]
    if value("rviz").lower() == "false":
        return actions
    if not shutil.which("rviz2"):
        return [*actions, LogInfo(msg="RViz is not installed, so only the terminal is used.")]
    arguments = bringup.rviz_arguments(
        bringup.pose_frame(value("robot"), value("dataset") or "dataset")
    )
    return [*actions, Node(package="rviz2", executable="rviz2", arguments=arguments)]


def repeat_errors(monitor):
    """What was printed under the dashboard vanishes with it, so say the errors again then."""
    errors = []

    def remember(event):
        if b"Error: " in event.text:
            errors.append(event.text.decode(errors="replace").strip())

    def repeat(*_):
        return [LogInfo(msg=error) for error in errors]

    return [
        RegisterEventHandler(OnProcessIO(on_stderr=remember)),
        RegisterEventHandler(OnProcessExit(target_action=monitor, on_exit=repeat)),
    ]


def generate_launch_description():
    texts = [
        DeclareLaunchArgument(name, default_value="", description=description)
        for names in ARGUMENTS.values()
        for name, description in names.items()
    ]
    switches = [
        DeclareLaunchArgument(
            name, default_value="true", choices=["true", "false", "True", "False"], description=text
        )
        for name, text in SWITCHES.items()
    ]
    parameter_file = DeclareLaunchArgument(
        "params_file",
        default_value=str(bringup.parameter_file()),
        description="ROS parameter file for the nodes.",
    )
    return LaunchDescription([*texts, *switches, parameter_file, OpaqueFunction(function=start)])

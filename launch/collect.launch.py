"""Collect demonstrations: the collector, the monitor and RViz."""

import shutil

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction, Shutdown
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from geoentropy_ros.nodes import bringup

# An empty value leaves the matter to the parameter file or to the data set.
COLLECTOR_ARGUMENTS = {
    "robot": "Robot profile: a shipped name or a YAML file. Empty: as recorded, or generic.",
    "dataset": "Folder to record into; an existing data set is continued. Empty: ./dataset.",
    "task": "What is demonstrated, in words. It is stored with the data set.",
    "operator": "Who demonstrates. It is stored with each episode.",
    "frame": "Axes of the score: target, tool or base. Empty: target if published, else base.",
    "events": "Gripper events of a whole episode, such as close,open. Empty: the commonest.",
    "settings": "YAML file with further settings for cutting and scoring.",
}


def start(context):
    given = {
        name: value
        for name in COLLECTOR_ARGUMENTS
        if (value := LaunchConfiguration(name).perform(context))
    }
    actions = [
        Node(
            package=bringup.PACKAGE,
            executable=node.executable,
            parameters=[
                LaunchConfiguration("params_file"),
                {
                    key: ParameterValue(text, value_type=str)
                    for key, text in node.parameters.items()
                },
            ],
            output="screen",
            on_exit=Shutdown() if node.executable == "collector" else None,
        )
        for node in bringup.collection_nodes(collector=given, monitor={})
    ]
    if LaunchConfiguration("rviz").perform(context).lower() == "false":
        return actions
    if not shutil.which("rviz2"):
        return [*actions, LogInfo(msg="RViz is not installed, so only the terminal is used.")]
    frame = bringup.pose_frame(given.get("robot", ""), given.get("dataset", "dataset"))
    return [
        *actions,
        Node(package="rviz2", executable="rviz2", arguments=bringup.rviz_arguments(frame)),
    ]


def generate_launch_description():
    return LaunchDescription(
        [
            *(
                DeclareLaunchArgument(name, default_value="", description=description)
                for name, description in COLLECTOR_ARGUMENTS.items()
            ),
            DeclareLaunchArgument(
                "rviz",
                default_value="true",
                choices=["true", "false", "True", "False"],
                description="Whether to start RViz.",
            ),
            DeclareLaunchArgument(
                "params_file",
                default_value=str(bringup.parameter_file()),
                description="ROS parameter file for the nodes.",
            ),
            OpaqueFunction(function=start),
        ]
    )

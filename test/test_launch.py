"""Runs where ROS 2 is installed in full; the wheels have no `launch_ros`."""

import signal
import subprocess

import pytest

pytest.importorskip("launch_ros", reason="needs ros2 launch, which the wheels do not include")

from ros_helpers import latest

from geoentropy_ros.nodes import topics


def test_the_launch_file_starts_the_collector_with_text_kept_as_text(ros_node, tmp_path):
    arguments = [f"dataset:={tmp_path}", "task:=stack: [2] cubes", "operator:=007", "rviz:=false"]
    launch = subprocess.Popen(["ros2", "launch", "geoentropy_ros", "collect.launch.py", *arguments])
    try:
        status = latest(ros_node, topics.STATUS)
    finally:
        launch.send_signal(signal.SIGINT)
        launch.wait(60)
    assert (status.task, status.operator_name) == ("stack: [2] cubes", "007")

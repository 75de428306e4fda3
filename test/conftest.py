import os
import signal
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from geoentropy_ros.nodes.isolation import isolate_ros

isolate_ros()
# A shell's background job ignores Ctrl-C, and so would the processes that tests stop with it.
signal.signal(signal.SIGINT, signal.default_int_handler)
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    """Priors and compiled models that a test makes stay out of the user's cache."""
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
    os.environ.setdefault("HF_HOME", str(cache / "huggingface"))
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def real_data():
    """The folder of public recordings, which are no part of this project."""
    default = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("GEOENTROPY_TEST_DATA", default))
    if not folder.is_dir():
        pytest.skip(f"no public recordings in {folder}; set GEOENTROPY_TEST_DATA")
    return folder


@pytest.fixture
def ros_node():
    """A real rclpy node, on this machine only and on a domain of this test's own."""
    rclpy = pytest.importorskip("rclpy", reason="needs ROS 2; run the tests with ./run test")
    isolate_ros()
    rclpy.init(signal_handler_options=rclpy.signals.SignalHandlerOptions.NO)
    node = rclpy.create_node("test")
    yield node
    node.destroy_node()
    rclpy.shutdown()


@pytest.fixture
def geoentropy(monkeypatch, capsys):
    """Run the command, and return its status, standard output and standard error."""
    from geoentropy_ros.cli import main

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["geoentropy", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run

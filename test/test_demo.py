import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from feeding import audit

pytest.importorskip("rclpy")

DEMO = [sys.executable, "-m", "geoentropy_ros", "demo"]


def demo(*arguments):
    command = [*DEMO, "--json", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)


def wait_for(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_real_demonstrations_give_the_reference_and_the_audits_score(real_data, tmp_path):
    source = real_data / "lila_franka/cereal_il.csv"
    live = json.loads(demo("--from", source, "--speed", 200, "--out", tmp_path).stdout)
    assert live["h_g"] == pytest.approx(audit(tmp_path).h_g, abs=1e-9)
    assert live["h_g"] == pytest.approx(audit(source).h_g, abs=1e-6)
    assert [phase["n"] for phase in live["phases"]] == [20, 20]
    assert [p["h_g"] for p in live["phases"]] == pytest.approx([0.463507, -0.206796], abs=0.03)


def test_a_second_demo_adds_to_the_data_set_and_a_third_can_play_it(tmp_path):
    arguments = ("--episodes", 2, "--speed", 100, "--out", tmp_path / "a")
    demo(*arguments, "--frame", "tool")
    both = json.loads(demo(*arguments).stdout)
    assert (both["scored"], both["settings"]["frame"]) == (4, "tool")
    assert Path(both["picture"]).read_bytes().startswith(b"\x89PNG")
    again = json.loads(
        demo("--from", tmp_path / "a", "--speed", 100, "--out", tmp_path / "b").stdout
    )
    assert again["h_g"] == pytest.approx(both["h_g"], abs=1e-9)


def test_a_missing_file_is_named(tmp_path):
    result = demo("--from", tmp_path / "nothing.csv")
    assert (result.returncode, result.stdout) == (1, "")
    assert "nothing.csv does not exist" in result.stderr


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_no_process_is_left_behind(tmp_path, stop):
    process = subprocess.Popen([*DEMO, "--out", tmp_path], stderr=subprocess.PIPE, text=True)
    try:
        wait_for((tmp_path / "episodes/000000").exists)
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
        assert len(children) >= 3
        process.send_signal(stop)
        errors = process.communicate(timeout=60)[1]  # ends once every child has closed it too
    finally:
        process.kill()
    assert "Traceback" not in errors
    assert audit(tmp_path).scored >= 1

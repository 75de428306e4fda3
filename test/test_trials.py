"""Plans, logs, the order of a run and reports, without ROS."""

import json
import os
import shutil
from collections import Counter
from contextlib import closing
from itertools import pairwise
from pathlib import Path

import pytest
from trial_folders import checkpoint, judge, planned

from geoentropy_ros.datasets.formats import open_dataset
from geoentropy_ros.episodes.config import dump_config
from geoentropy_ros.episodes.profile import load_profile
from geoentropy_ros.errors import UserError
from geoentropy_ros.experiments.trials.log import Log, read_history
from geoentropy_ros.experiments.trials.plan import read_plan, shuffled_rounds
from geoentropy_ros.experiments.trials.recording import rollout_profile
from geoentropy_ros.experiments.trials.run import Motion, RefusedError, Run


class Bench:
    """Answers with the given keys, and keeps all that happens in order."""

    def __init__(self, keys, refusals=0):
        self.keys, self.refusals, self.events, self.words = iter(keys), refusals, [], []
        self.say, self.end_episode = self.words.append, self.events.append

    def ask(self, choices):
        self.words += choices.values()
        self.events.append(key := next(self.keys))
        assert key in choices
        return key

    def wait(self, seconds):
        pass

    def load(self, folder):
        self.loaded = Path(folder).name

    def move(self, action):
        if action == "start" and self.refusals:
            self.refusals -= 1
            raise RefusedError("Cannot move.")
        self.events.append(f"{action} {self.loaded}")
        reasons = {"return": "at the start pose", "release": "the gripper is open"}
        return Motion(reasons.get(action, "stalled"), 2.5, 3)

    def lay_out(self, placement):
        return False

    def begin_episode(self):
        return str(self.events.count("g") - 1)


def lead(folder, bench):
    with closing(Log(folder)) as log:
        Run(log, bench).lead()
    return read_history(folder)


def test_rounds_share_a_placement_and_every_order_is_as_likely(tmp_path):
    trials = read_plan(planned(tmp_path, "abc", rounds=5, placements=2)).trials()
    assert [trial.number for trial in trials] == list(range(1, 16))
    for index in range(3):
        assert [t.placement for t in trials if t.checkpoint == index] == [1, 2, 1, 2, 1]
    orders = shuffled_rounds(3, range(3000), seed=1)
    assert orders[:20] == shuffled_rounds(3, range(20), 1) != shuffled_rounds(3, range(20), 2)
    successions = Counter(pairwise(orders))
    assert len(successions) == 36
    assert 50 < min(successions.values()) <= max(successions.values()) < 120


def test_planning_refuses_what_could_not_be_tried(tmp_path, geoentropy):
    good = checkpoint(tmp_path / "one" / "best", weights="same")
    damaged = checkpoint(tmp_path / "damaged")
    next(damaged.glob("weights*")).write_text("")

    def plan(other, *options):
        out = ("--out", tmp_path / "trials", "--robot", "sim_ur5e")
        return geoentropy("trials", "plan", good, other, *out, *options)

    for other, cause in {
        tmp_path / "nothing": "is no checkpoint",
        damaged: "is damaged",
        good: "same weights",
        checkpoint(tmp_path / "copy", weights="same"): "same weights",
        checkpoint(tmp_path / "ur", robot="ur5e"): "for the robot 'ur5e'",
        checkpoint(tmp_path / "large", cameras={"hand": (480, 640)}): "another image size",
    }.items():
        status, _, error = plan(other)
        assert (status, cause in error) == (1, True), error
    other = checkpoint(tmp_path / "two" / "best")
    assert "at most 9" in plan(other, "--phases", "a,b,c,d,e,f,g,h,i,j")[2]
    assert "is no" not in plan(other, "--phases", " reach, ,lift,reach")[2]
    made = read_plan(tmp_path / "trials")
    assert made.phases == ("reach", "lift")
    assert [each.name for each in made.checkpoints] == ["one/best", "two/best"]
    assert "already holds files" in plan(other)[2]
    checkpoint(other, weights="trained further")
    assert "other weights" in geoentropy("trials", "run", tmp_path / "trials")[2]


def test_a_run_moves_only_on_a_key_and_names_no_checkpoint(tmp_path):
    folder = planned(tmp_path, rounds=1, seed=3)
    first, second = (("alpha", "beta")[index] for index in read_plan(folder).rounds[0])
    bench = Bench("ohg" + "ohgv" + "hob" + "ohg2" + "ohgs" + "q", refusals=1)
    history = lead(folder, bench)
    ready = ["o", "release alpha", "h", "return alpha"]  # one start pose for all
    assert bench.events == [
        *(*ready, "g", "void"),
        *(*ready, "g", f"start {first}", "v", "void"),
        *(*ready[2:], *ready[:2], "b"),
        *(*ready, "g", f"start {first}", "2", "failure"),
        *(*ready, "g", f"start {second}", "s", "success"),
        "q",
    ]
    assert [(a.trial, a.outcome, a.phase, a.episode, a.underruns) for a in history.attempts] == [
        (1, "void", None, "0", None),
        (1, "void", None, "1", 3),
        (1, "failure", "grasp", "2", 3),
        (2, "success", None, "3", 3),
    ]
    seen = " ".join(bench.words) + (folder / "log.jsonl").read_text()
    assert "alpha" not in seen
    assert "beta" not in seen


def test_the_last_verdict_can_be_changed_and_the_rollouts_follow(tmp_path, geoentropy):
    folder = planned(tmp_path, rounds=1)
    rollouts = shutil.copytree(
        Path(__file__).with_name("stored") / "v1/dataset", folder / "rollouts"
    )
    (rollouts / "discarded").mkdir()
    (rollouts / "episodes/000002").rename(rollouts / "discarded/000002")
    first, second = "ohgs" + "u1" + "u2", "ohgs" + "uv" + "ohgv" + "us"
    history = lead(folder, Bench(first + second + "q"))
    assert [(a.trial, a.outcome, a.phase, a.changed_from) for a in history.attempts] == [
        (1, "failure", "grasp", "success"),
        (2, "void", None, "success"),
        (2, "success", None, "void"),
    ]
    for _ in range(2):
        assert "2 of 2 trials done" in geoentropy("trials", "run", folder)[1]
        episodes = {episode.id: episode.success for episode in open_dataset(rollouts)}
        assert episodes == {"0": False, "2": True, "3": True}
    assert "changed afterwards in trial 1, 2." in geoentropy("trials", "report", folder)[1]


def test_the_log_survives_a_crash_at_any_byte(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: None)
    folder = planned(tmp_path, rounds=1)
    judge(folder, lambda trial: trial.checkpoint == 0)
    file = folder / "log.jsonl"
    whole = file.read_bytes()
    for size in range(len(whole) + 1):
        file.write_bytes(whole[:size] + b"\0" * (size % 7 == 0 and whole[size - 1] != ord("}")))
        events = whole[:size].count(b"}")
        assert read_history(folder).done == events // 3
        judge(folder, lambda trial: trial.checkpoint == 0)
        counted = Counter(attempt.outcome for attempt in read_history(folder).attempts)
        assert counted == Counter(success=1, failure=1, void=events % 3 > 0)
        assert file.read_bytes().startswith(whole[: whole.rfind(b"}", 0, size) + 1])


def test_a_log_has_one_writer_and_damage_is_named(tmp_path):
    folder = planned(tmp_path)
    judge(folder, lambda _: True, count=2)
    with closing(Log(folder)):
        assert read_history(folder).done == 2
        with pytest.raises(UserError, match="being run"):
            Log(folder)
    file = folder / "log.jsonl"
    lines = file.read_bytes().splitlines()
    file.write_bytes(b"\xef\xbb\xbf" + b"\r\n\r\n".join(lines))  # as an editor may save it
    assert read_history(folder).done == 2
    for changed, cause in (
        (lines[1:], "Line 1 .* cannot have been stopped"),
        ([*lines[:2], b"[1]", *lines[3:]], "Line 3 .* damaged"),
        ([lines[0].replace(b'version":1', b'version":2')], "upgrade"),
        ([*lines[:2], lines[2].replace(b"success", b"won")], "Line 3 .* outcome"),
    ):
        file.write_bytes(b"\n".join(changed) + b"\n")
        with pytest.raises(UserError, match=cause):
            Log(folder)


def test_the_report_is_blind_until_the_end_or_until_asked(tmp_path, geoentropy):
    folder = planned(tmp_path, rounds=12, task="[bold]lift $x^$")

    def succeeds(trial):
        return trial.round < (10, 3)[trial.checkpoint]

    def report(*options):
        status, out, error = geoentropy("trials", "report", folder, *options)
        assert status == 0, error
        return json.loads(out) if "--json" in options else " ".join(out.split())

    assert "0 of 24 trials done" in report("--picture", tmp_path / "empty.png")
    judge(folder, succeeds, count=11)
    shown = report("--picture", tmp_path / "blind.svg") + str(report("--json"))
    assert "[bold]lift $x^$: 11 of 24" in shown
    for name in ("alpha", "beta"):
        assert name not in shown + (tmp_path / "blind.svg").read_text()
    (early,) = report("--json", "--unblind")["comparisons"]
    assert (early["rounds"], early["wins"], early["losses"], early["decided"]) == (5, 2, 0, False)
    assert early["further_trials"] > 0

    judge(folder, succeeds)
    final = report("--json")
    alpha, beta = final["checkpoints"]
    assert (alpha["successes"], alpha["trials"], alpha["median_success_s"]) == (10, 12, 8.5)
    assert alpha["interval"] == pytest.approx([0.552, 0.953], abs=1e-3)
    assert beta["failures"] == {"reach": 2, "grasp": 4, "other": 3}
    assert final["comparisons"][0]["p"] == pytest.approx(2 / 2**7)
    words = report("--picture", tmp_path / "final.png")
    assert "alpha is better than beta: it won 7 and lost 0 of 12" in words
    assert "unblinded after 11 trials" in words

    before = read_plan(folder).trials()
    assert "24 of 30" in geoentropy("trials", "extend", folder, "--trials", 3)[1]
    assert read_plan(folder).trials()[:24] == before
    assert "extended from 12" in report()


@pytest.mark.parametrize(
    ("robot", "pose", "commands", "extra"),
    [
        ("arx_x5", "/arm_status", ["/arm_cmd"] * 2, None),
        ("sim_gen3", None, ["/commanded_pose", "/commanded_gripper"], None),
        ("ur5e", None, [None, None], "/servo_node/pose_target_cmds"),
    ],
)
def test_rollouts_hold_the_policys_commands(tmp_path, monkeypatch, robot, pose, commands, extra):
    monkeypatch.setenv("ROS_DISTRO", "jazzy")
    (tmp_path / "robot.yaml").write_text(dump_config(rollout_profile(load_profile(robot))))
    profile = load_profile(str(tmp_path / "robot.yaml"))
    assert profile.pose.topic == (pose or load_profile(robot).pose.topic)
    sources = profile.commanded_pose, profile.commanded_gripper
    assert [source and source.topic for source in sources] == commands
    assert extra is None or extra in profile.extra_topics

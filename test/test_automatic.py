import re
from dataclasses import replace

import numpy as np
import pytest
from feeding import Rig, audit
from signals import HOME, scripted

from geoentropy_ros.collection.controls import Controls
from geoentropy_ros.datasets.formats import open_dataset
from geoentropy_ros.episodes.settings import Settings

REST, GO_HOME = (1.5, None, None), (1.5, [HOME], None)


def task(seed):
    grasp, goal = np.random.default_rng(seed).normal([[0.5, -0.2, 0.05], [0.4, 0.25, 0.05]], 0.03)
    pause = (1.5, None, None)  # the operator thinks, with the object in hand
    return [(1.5, [grasp], None), (0.3, None, 0.8), pause, (1.5, [goal], None), (0.3, None, 0.0)]


def automatic(root, **store):
    rig, waiting = Rig(root, **store), []
    controls = Controls(rig.session, lambda: waiting.pop() if waiting else {}, automatic=True)

    def deliver(lot):
        waiting.append(lot)
        controls.poll()

    rig.deliver = deliver
    return rig, controls


def test_a_morning_without_touching_a_key(tmp_path):
    rig, controls = automatic(tmp_path)
    fidget = [(0.5, [HOME + 0.02], None), (0.5, [HOME], None), (2.5, None, None)]
    steps = [REST, *task(0), REST, GO_HOME, REST, *fidget, *task(1), GO_HOME, REST, *task(2), REST]
    rig.play(scripted([*steps, (1.0, [[0.5, 0, 0.3]], None), REST], noise_m=5e-4))

    assert [v.outcome for v in rig.verdicts] == ["saved", "discarded", "saved", "saved"]
    assert audit(tmp_path).scored == 3
    assert re.search(r"return to the start pose \(2[23] cm away", controls.automatic.prompt)
    for episode in open_dataset(tmp_path):
        moving = np.linalg.norm(episode.pose.positions - HOME, axis=1) > 0.003
        assert 0.5 < episode.pose.t[np.argmax(moving)] < 1.1  # the moments before are kept


def test_the_start_pose_is_remembered_from_the_data_set_and_can_be_reset(tmp_path):
    rig, _ = automatic(tmp_path)
    rig.play(scripted([REST, *task(0), REST]))
    rig.session.close()

    rig, controls = automatic(tmp_path)
    rig.session.board.add(open_dataset(tmp_path).load("0"))
    controls.automatic = type(controls.automatic)(rig.session)
    elsewhere = scripted([REST, REST])
    elsewhere = replace(
        elsewhere, pose=replace(elsewhere.pose, positions=elsewhere.pose.positions + 0.1)
    )
    rig.play(elsewhere)
    assert "return to the start pose" in controls.automatic.prompt
    controls.actions["set_start"]()
    rig.play(elsewhere)
    assert "ready" in controls.automatic.prompt


@pytest.mark.parametrize(
    ("events", "steps"),
    [
        ("none", [(2.0, [[0.6, 0, 0.05]], None), REST]),
        ("pauses", [(2.0, [[0.6, 0, 0.05]], None), REST]),
        ("close,open,close,open", [*task(0), REST, *task(1)]),
    ],
)
def test_an_episode_ends_after_the_tasks_own_events(tmp_path, events, steps):
    rig, _ = automatic(tmp_path, settings=Settings(events=events))
    rig.play(scripted([REST, *steps, REST, GO_HOME, REST]))
    assert [verdict.outcome for verdict in rig.verdicts] == ["saved"]
    assert rig.report.scored == 1


def test_a_refused_start_is_shown(tmp_path):
    rig, controls = automatic(tmp_path)
    rig.play(replace(scripted([REST, *task(0)]), gripper=None))
    assert rig.session.take is None
    assert "Cannot start. gripper" in controls.recent_refusals()[0]

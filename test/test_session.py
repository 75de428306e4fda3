import errno
import heapq
from dataclasses import replace

import bags
import numpy as np
import pytest
from feeding import Rig, audit
from rosbags.highlevel import AnyReader
from signals import pick_place, scripted

from geoentropy_ros.datasets.bag_writer import BagWriter
from geoentropy_ros.datasets.formats import open_dataset
from geoentropy_ros.datasets.recorded import episode_folders
from geoentropy_ros.datasets.store import Store
from geoentropy_ros.episodes.encoding import encode_episode, standard_profile
from geoentropy_ros.episodes.episode import PoseTrack
from geoentropy_ros.episodes.profile import Source
from geoentropy_ros.episodes.settings import Settings
from geoentropy_ros.errors import UserError

REST = scripted([(1.0, None, None)])
CAMERA = standard_profile().model_copy(update={"cameras": {"wrist": Source(topic="/wrist")}})
IMAGE_TYPE = {"/wrist": bags.type_of(bags.image(np.zeros((1, 1), np.uint8), "mono8"))}


@pytest.fixture
def rig(tmp_path):
    rig = Rig(tmp_path)
    yield rig
    rig.session.close()


def film(rig, episode, colour, times, stamp=lambda time_ns: time_ns, frozen=False):
    """Play an episode beside a raw camera that shows one colour, with some noise."""
    origin_ns = rig.now_ns + 10_000_000
    frames = []
    for number, t in enumerate(times):
        noise = np.random.default_rng(0 if frozen else number).integers(0, 9, (48, 64, 3))
        pixels = np.uint8(np.abs(np.array(colour) - noise))
        time_ns = origin_ns + round(t * 1e9)
        frames.append(
            (time_ns, "/wrist", bags.serialise(bags.image(pixels, "rgb8", stamp(time_ns))))
        )
    rig.send(heapq.merge(encode_episode(episode, rig.profile, origin_ns), frames), IMAGE_TYPE)


def test_the_live_score_is_the_audits_and_the_last_provisional_one(rig, tmp_path):
    for seed in range(5):
        rig.record(pick_place(seed, noise_m=1e-4))
    assert rig.report.h_g == pytest.approx(audit(tmp_path).h_g, abs=1e-9)
    assert [(name, score.name) for name, score in rig.transits[-2:]] == [
        ("4", "pick"),
        ("4", "place"),
    ]
    assert rig.transits[-2][1].h_g == pytest.approx(rig.report.phases[0].h_g, abs=1e-3)
    assert "2 of 2 transits" in rig.verdicts[-1].text


def test_a_wait_before_the_first_motion_is_in_the_verdict_but_no_fault(rig):
    for wait_s, words in ((0.5, "dropped frames"), (2.0, "; idle for the first 2.0 s")):
        episode = scripted([(wait_s, None, None), (0.5, [(0.5, 0.1, 0.1)], None), (0.5, None, 1)])
        assert rig.record(episode).endswith(words)
    assert not rig.verdicts[-1].attention


def test_an_episode_is_a_bag_that_other_tools_read_whole(rig, tmp_path):
    episode = pick_place(0)
    rig.record(episode)
    with AnyReader([tmp_path / "episodes/000000"]) as reader:
        messages = [reader.deserialize(data, c.msgtype) for c, _, data in reader.messages()]
        assert len(messages) == reader.message_count == 2 * len(episode.pose)
    heights = [m.pose.position.z for m in messages if hasattr(m, "pose")]
    np.testing.assert_array_equal(heights, episode.pose.positions[:, 2])
    stored = open_dataset(tmp_path).load("0")
    assert stored.operator == "operator a"
    np.testing.assert_allclose(stored.gripper.closure, episode.gripper.closure)


def test_fail_discard_and_undo_change_the_score_and_delete_nothing(rig, tmp_path):
    for seed in range(3):
        rig.record(pick_place(seed))
    three = rig.report.h_g
    rig.record(pick_place(3), success=False)
    assert (rig.report.h_g, rig.report.excluded) == (three, 1)
    rig.session.start(played=True)
    rig.play(pick_place(4))
    rig.session.discard()
    assert rig.report.h_g == three
    assert "restored" in rig.session.undo()
    assert rig.report.scored == audit(tmp_path).scored == 4
    assert "undone" in rig.session.undo()
    assert list(episode_folders(tmp_path, "discarded")) == ["3"]


def test_actions_out_of_turn_are_refused(rig):
    for action in (rig.session.save, rig.session.discard, rig.session.undo):
        with pytest.raises(UserError):
            action()
    rig.session.start(played=True)
    with pytest.raises(UserError, match="under way"):
        rig.session.start()
    assert "no message on the pose topic" in rig.session.save()


def test_no_episode_starts_while_a_required_topic_is_silent(rig):
    rig.play(replace(REST, gripper=None))
    with pytest.raises(UserError, match=r"gripper \(/joint_states\): nothing publishes"):
        rig.session.start()


def test_a_target_sent_once_before_the_start_sets_the_frame(rig, tmp_path):
    turn = np.array([[0, 0, np.sqrt(0.5), np.sqrt(0.5)]])
    rig.play(replace(REST, target=PoseTrack(np.zeros(1), np.zeros((1, 3)), turn)))
    rig.now_ns += 3600 * 10**9
    rig.play(REST)
    rig.session.start()
    rig.play(pick_place(0))
    rig.session.save()
    dataset = open_dataset(tmp_path)
    assert dataset.settings.frame == "target"
    np.testing.assert_array_equal(dataset.load("0").target.quaternions, turn)
    assert dataset.load("0").target.t[0] > -1


def test_a_topic_that_is_ahead_of_the_pose_at_the_start_keeps_its_times(rig, tmp_path):
    messages = list(encode_episode(REST, rig.profile, rig.now_ns))
    late_poses = [m for m in messages[90:] if m.topic == "/tool_pose"]
    rig.send([m for m in messages[:100] if m not in late_poses])
    rig.session.start()
    rig.send([m for m in messages[90:] if m in late_poses or m in messages[100:]])
    rig.session.save()
    np.testing.assert_allclose(np.diff(open_dataset(tmp_path).load("0").gripper.t), 0.01)


def test_a_retake_holds_nothing_of_the_discarded_take(tmp_path):
    rig = Rig(tmp_path, CAMERA)
    rig.session.start(played=True)
    film(rig, pick_place(0), [255, 0, 0], np.arange(90) / 30)
    rig.session.discard()
    rig.session.start(played=True)
    film(rig, REST, [0, 0, 255], np.arange(30) / 30)
    rig.session.save()
    (episode,) = open_dataset(tmp_path)
    frames = np.array(list(episode.cameras["wrist"].read(range(len(episode.cameras["wrist"])))))
    assert len(frames) == 30
    np.testing.assert_allclose(frames.mean(axis=(1, 2)), [[4, 4, 251]] * 30, atol=3)
    assert [entry.id for entry in rig.report.episodes] == ["1"]


@pytest.mark.parametrize(
    ("stamp", "words"),
    [(lambda t: t + 17 * 10**16, "+170000000.000 s"), (lambda t: t + 200_000_000, "+0.200 s")],
)
def test_a_camera_on_another_clock_is_reported_and_timed_by_receipt(tmp_path, stamp, words):
    rig = Rig(tmp_path, CAMERA)
    film(rig, REST, [9, 9, 9], np.arange(30) / 30, stamp)
    assert words in str(next(f for f in rig.session.findings() if f.name == "wrist"))
    rig.session.start()
    film(rig, REST, [9, 9, 9], np.arange(30) / 30, stamp)
    assert "timed by receipt" in rig.session.save()
    (episode,) = open_dataset(tmp_path)
    np.testing.assert_allclose(episode.cameras["wrist"].t[1:], np.arange(30) / 30, atol=1e-3)


def test_a_busy_moment_is_not_taken_for_a_wrong_clock(tmp_path):
    rig = Rig(tmp_path, CAMERA)
    film(rig, REST, [9, 9, 9], np.arange(30) / 30)
    film(rig, scripted([(3.0, None, None)]), [9, 9, 9], np.arange(90) / 30, lambda t: t - 5 * 10**8)
    rig.session.start()
    film(rig, REST, [9, 9, 9], np.arange(30) / 30)
    assert "timed by receipt" not in rig.session.save()


def test_a_stalled_or_frozen_camera_is_in_the_verdict(tmp_path):
    rig = Rig(tmp_path, CAMERA)
    rig.session.start(played=True)
    film(rig, pick_place(0), [9, 9, 9], np.r_[0:40, 60:120] / 30)
    assert "wrist: 20 frames dropped, longest gap 0.70 s" in rig.session.save()
    rig.session.start(played=True)
    film(rig, pick_place(1), [9, 9, 9], np.arange(120) / 30, frozen=True)
    assert "119 frames repeat" in rig.session.save()
    assert all(verdict.attention for verdict in rig.verdicts)


def test_a_wild_stamp_does_not_bend_the_path(rig):
    rig.play(REST)
    rig.session.start()
    messages = list(encode_episode(pick_place(0), rig.profile, rig.now_ns + 10_000_000))
    received_ns, topic, data = messages[200]
    messages[200] = received_ns, topic, data[:4] + b"\1\0\0\0" + data[8:]
    rig.send(messages)
    assert "stamps jumped" in rig.session.save()
    np.testing.assert_allclose(rig.session.board.phases()[0].paths[0, 0], [0.3, 0, 0.4])


@pytest.mark.parametrize("step_s", [-30, -0.2, 30])
def test_a_clock_that_is_set_mid_episode_does_not_bend_the_path(rig, step_s):
    rig.record(pick_place(0))
    rig.play(REST)
    rig.session.start()
    origins = (rig.now_ns + 10_000_000 + round(step * 1e9) for step in (0, step_s))
    true, stepped = (list(encode_episode(pick_place(0), rig.profile, ns)) for ns in origins)
    rig.send([*true[:150], *(a._replace(data=b.data) for a, b in zip(true[150:], stepped[150:]))])
    assert "stamps jumped" in rig.session.save()
    for phase in rig.session.board.phases():
        np.testing.assert_allclose(*phase.paths, atol=0.02)


def test_a_full_disk_sets_the_episode_aside_and_collection_goes_on(rig, tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    rig.record(pick_place(0))
    rig.session.start(played=True)
    with monkeypatch.context() as patch:
        patch.setattr(BagWriter, "flush", full)
        rig.play(pick_place(1))
        with pytest.raises(UserError):
            rig.session.save()
    assert "No space left" in rig.verdicts[-1].text
    with monkeypatch.context() as patch:
        patch.setattr(Store, "free_bytes", lambda _: 1 << 20)
        with pytest.raises(UserError, match="disk is full"):
            rig.session.start(played=True)
    rig.record(pick_place(2))
    assert open_dataset(tmp_path).ids == ["0", "2"]


def test_a_second_collector_or_another_set_up_is_refused(rig, tmp_path):
    rig.record(pick_place(0))
    with pytest.raises(UserError, match="Another collector"):
        Store(tmp_path)
    rig.session.close()
    with pytest.raises(UserError, match=r"profile\.cameras\.wrist was None"):
        Store(tmp_path, CAMERA)
    with pytest.raises(UserError, match=r"settings\.frame was 'base', not 'tool'"):
        Store(tmp_path, settings=Settings(frame="tool"))
    assert Store(tmp_path).next_id == "1"


def test_a_folder_of_other_files_is_left_alone(tmp_path):
    (tmp_path / "thesis.tex").touch()
    with pytest.raises(UserError, match="no geoentropy data set"):
        Store(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.tex"]


@pytest.mark.parametrize("share", [0, 0.001, 0.3, 0.6, 1])
def test_a_bag_cut_anywhere_is_recovered_as_far_as_it_goes(rig, tmp_path, share):
    episode = pick_place(0)
    rig.session.start(played=True)
    for rows in np.array_split(np.arange(len(episode.pose)), 8):
        rig.send(
            encode_episode(
                replace(episode, pose=episode.pose[rows], gripper=None), rig.profile, 10**18
            )
        )
        rig.session.take.recorder.bag.flush()
    rig.session.take.recorder.bag.abandon()
    rig.session.take = None
    (file,) = tmp_path.glob("recording/*/*.mcap")
    file.write_bytes(file.read_bytes()[: int(share * file.stat().st_size)])

    assert rig.session.store.set_aside_unfinished() == ["0"]
    rig.session.store.restore("0")
    assert (tmp_path / "episodes/000000/000000_0.unfinished").exists()
    count = open_dataset(tmp_path).count_streams().get("/tool_pose", 0)
    assert count == pytest.approx(share * len(episode.pose), abs=len(episode.pose) / 8)


def test_one_damaged_episode_is_excluded_by_name(rig, tmp_path):
    for seed in range(4):
        rig.record(pick_place(seed))
    first, second = sorted(tmp_path.glob("episodes/*/*.mcap"))[:2]
    first.write_bytes(first.read_bytes()[:-100])
    data = bytearray(second.read_bytes())
    data[400] ^= 0xFF
    second.write_bytes(data)
    report = audit(tmp_path)
    assert report.scored == 2
    for entry, file in zip(report.episodes, (first, second)):
        assert f"{file} is truncated or damaged" in entry.reason


def test_a_later_format_is_refused_with_the_remedy(rig, tmp_path):
    manifest = tmp_path / "dataset.yaml"
    manifest.write_text(manifest.read_text().replace("format_version: 1", "format_version: 2"))
    with pytest.raises(UserError, match="upgrade"):
        open_dataset(tmp_path)

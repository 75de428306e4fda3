"""The warning that a camera has moved."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from feeding import Rig
from signals import pick_place

from geoentropy_ros.collection.cameras import CameraWatch
from geoentropy_ros.episodes.encoding import standard_profile
from geoentropy_ros.episodes.episode import CameraTrack

EPISODE = pick_place(0, rate_hz=10)


def texture(seed, side):
    coarse = np.random.default_rng(seed).integers(0, 256, (side // 8, side // 8, 3), np.uint8)
    return cv2.resize(coarse, (side, side))


def filmed(number, *, left=0, top=0, light=1.0, pan=0):
    """A room, with a large object that lies elsewhere in each episode and an arm passing by."""
    y, x = np.random.default_rng(number).integers(40, 160, 2)

    def read(rows):
        for row in rows:
            room = texture(0, 320)
            room[y : y + 72, x : x + 72] = texture(1, 72)
            room[:140, 40 * row : 40 * row + 40] = 30
            yield np.uint8(room[top : top + 200, left + pan * row :][:, :240] * light)

    return replace(EPISODE, id=str(number), cameras={"front": CameraTrack(np.arange(5.0), read)})


@pytest.mark.parametrize(("left", "top", "share"), [(12, 0, "5%"), (0, 6, "3%"), (24, 20, "14%")])
def test_a_knocked_camera_is_named_once(left, top, share):
    watch = CameraWatch()
    assert watch.moves(filmed(0)) == []
    assert watch.moves(filmed(1, left=left, top=top, light=0.8)) == [
        f"front: the camera has moved since episode 0, by {share} of the picture"
    ]
    assert watch.moves(filmed(2, left=left, top=top)) == []


def test_a_move_between_two_runs_is_in_the_first_verdict(tmp_path):
    for number, left in enumerate((0, 12)):
        rig = Rig(tmp_path, standard_profile(["front"]))
        rig.record(filmed(number, left=left))
        rig.session.close()
    assert "front: the camera has moved since episode 0" in rig.verdicts[0].text


def test_objects_light_and_a_wrist_camera_are_no_move():
    fixed, wrist = CameraWatch(), CameraWatch()
    for number in range(12):
        assert fixed.moves(filmed(number, light=1 - number % 3 / 4)) == []
        assert wrist.moves(filmed(number, left=number % 2 * 20, pan=10)) == []

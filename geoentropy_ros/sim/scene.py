"""A task's objects: where they are put, and what can be asked about them."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

if TYPE_CHECKING:
    import mujoco

_STILL_M_S, _STILL_RAD_S = 0.01, 0.2


class Spot(NamedTuple):
    """A place on the table."""

    x: float
    y: float
    yaw: float = 0.0

    def at(self, height_m: float) -> np.ndarray:
        return np.array([self.x, self.y, height_m])


Layout = dict[str, Spot]  # by the name of the body that stands there


class Scene:
    """Bodies by name. A loose object's origin is the middle of its underside."""

    def __init__(self, model: "mujoco.MjModel", data: "mujoco.MjData") -> None:
        self._model, self._data = model, data

    def put(self, name: str, spot: Spot) -> None:
        pose = np.r_[spot.at(0.0), np.cos(spot.yaw / 2), 0, 0, np.sin(spot.yaw / 2)]
        if (fixture := self._model.body(name).mocapid[0]) >= 0:
            self._data.mocap_pos[fixture], self._data.mocap_quat[fixture] = pose[:3], pose[3:]
        else:
            self._data.joint(name).qpos = pose

    def position(self, name: str) -> np.ndarray:
        return self._data.body(name).xpos

    def height(self, name: str) -> float:
        """Of the centre of mass, which does not depend on the face that a cube lies on."""
        return float(self._data.body(name).xipos[2])

    def offset(self, name: str, other: str) -> np.ndarray:
        """(2,) from the other's origin to this one's centre of mass, seen from above."""
        return self._data.body(name).xipos[:2] - self.position(other)[:2]

    def tilt(self, name: str) -> float:
        return float(np.arccos(min(self._data.body(name).xmat[8], 1.0)))

    def hinge_angle(self, name: str) -> float:
        return float(self._data.joint(name).qpos[0])

    def touching(self, name: str) -> set[str]:
        """The bodies that this one touches. The table is `world`."""
        pairs = self._model.geom_bodyid[self._data.contact.geom]
        own = self._model.body(name).id
        others = pairs[:, ::-1][pairs == own]
        return {self._model.body(other).name for other in set(others.tolist())}

    def is_still(self, name: str) -> bool:
        linear, angular = np.linalg.norm(self._data.joint(name).qvel.reshape(2, 3), axis=1)
        return bool(linear < _STILL_M_S and angular < _STILL_RAD_S)

    def rests_on(self, name: str, support: str) -> bool:
        """It has been let go, and has come to rest on the support and nothing else."""
        return self.is_still(name) and self.touching(name) == {support}

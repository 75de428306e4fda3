"""The tool's pose in a bag that has only the joints' states."""

from typing import TYPE_CHECKING

import numpy as np

from geoentropy_ros.episodes.decoding import Batches, GripperDecoder, PoseDecoder
from geoentropy_ros.episodes.episode import PoseTrack
from geoentropy_ros.episodes.profile import GripperSource, PoseSource
from geoentropy_ros.errors import UserError

if TYPE_CHECKING:
    from geoentropy_ros.episodes.kinematics import Chain


class JointPoseDecoder(PoseDecoder):
    """For a source whose topic is a `JointState`, which ROS defines in radians and metres."""

    def __init__(self, source: PoseSource, chain: "Chain") -> None:
        super().__init__(source)
        self._chain = chain

    def decode(self, batches: Batches, origin_ns: int) -> PoseTrack:
        topic, tracks = self.source.topic, []
        for joint in self._chain.names:  # from 0 to 1, a closure is the reading itself
            decoder = GripperDecoder(GripperSource(topic=topic, joint=joint, open=0, closed=1))
            if not (track := decoder.decode(batches, origin_ns)):
                raise UserError(
                    f"The URDF does not fit {topic}: {decoder.missing()}. Check --urdf and "
                    "--tool-link, or name another topic with --topic pose=TOPIC."
                )
            tracks.append(track)
        t = max(tracks, key=len).t  # joints may come in messages of their own
        values = np.column_stack([np.interp(t, track.t, track.closure) for track in tracks])
        poses = self._chain.tool_poses(values)
        return PoseTrack(t, poses[:, :3], poses[:, 3:])

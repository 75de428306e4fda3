"""The collector's results as messages."""

import math
from array import array

import numpy as np
from geometry_msgs.msg import Point
from std_msgs.msg import Header

from geoentropy_ros import msg
from geoentropy_ros.audit.report import PhaseReport, Preview, Report, Score
from geoentropy_ros.audit.scoreboard import Scoreboard
from geoentropy_ros.collection.verdict import Verdict
from geoentropy_ros.episodes.episode import PoseTrack


def floats(values: object) -> "array[float]":
    """A float32[] field's value, which rclpy takes without looking at each number."""
    return array("f", np.asarray(values, np.float32).tobytes())


def entropy_message(header: Header, report: Report) -> msg.Entropy:
    return msg.Entropy(
        header=header,
        **_score_fields(report),
        phases=[phase_message(phase) for phase in report.phases],
        scored=report.scored,
        excluded=report.excluded,
        frame=report.settings.frame or "",
        waypoints=report.settings.waypoints,
    )


def phase_message(phase: PhaseReport) -> msg.PhaseEntropy:
    return msg.PhaseEntropy(
        **_score_fields(phase),
        index=phase.index,
        name=phase.name,
        n=phase.n,
        d_eff=float(phase.d_eff),
        total_variance=float(phase.total_variance),
    )


def history_message(header: Header, board: Scoreboard) -> msg.History:
    frame = board.frame
    phases = [
        msg.PhaseShapes(
            name=phase.name,
            episodes=phase.episodes,
            influences=floats(phase.influences),
            paths=floats(phase.paths),
            shapes=floats(phase.shapes),
            operators=phase.operators,
            rotations=floats([transit.rotations_to_base[frame] for transit in phase.summaries]),
            target_positions=floats(phase.target_positions),
            target_rotations=floats(phase.target_rotations),
        )
        for phase in board.phases()
    ]
    curve = board.curve()
    return msg.History(
        header=header,
        frame=frame,
        waypoints=board.settings.waypoints,
        phases=phases,
        curve_episodes=[point.episodes for point in curve],
        curve_h_g=array("d", (point.h_g for point in curve)),
        curve_low=array("d", (point.low for point in curve)),
        curve_high=array("d", (point.high for point in curve)),
    )


def transit_message(
    header: Header, episode_id: str, waypoints: np.ndarray, preview: Preview
) -> msg.Transit:
    unknown = ("h_g_corrected", "straight_line_h_g", "d_eff", "total_variance")
    provisional = msg.PhaseEntropy(
        **dict.fromkeys(unknown, math.nan),
        interval=np.full(2, np.nan),
        index=preview.index,
        name=preview.name,
        n=preview.n,
        h_g=preview.h_g,
    )
    return msg.Transit(
        header=header,
        episode=episode_id,
        path=[Point(x=x, y=y, z=z) for x, y, z in waypoints.tolist()],
        provisional=provisional,
        influence=preview.influence,
    )


def pose_values(track: PoseTrack | None) -> np.ndarray:
    """The position and quaternion of a track's last sample, or NaN."""
    if track is None or track.quaternions is None:
        return np.full(7, np.nan)
    return np.r_[track.positions[-1], track.quaternions[-1]]


def verdict_message(header: Header, verdict: Verdict) -> msg.Verdict:
    return msg.Verdict(header=header, **vars(verdict))


def _score_fields(score: Score) -> dict[str, object]:
    return {
        "h_g": float(score.h_g),
        "h_g_corrected": float(score.h_g_corrected),
        "interval": np.array(score.interval, np.float64),
        "straight_line_h_g": float(score.straight_line_h_g),
        "operator_share": float(score.operator_share),
        "note": score.note,
    }

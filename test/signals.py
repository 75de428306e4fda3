"""Pick-and-place episodes with the flaws of real recordings, each of which can be switched on."""

from itertools import pairwise

import numpy as np

from geoentropy_ros.episodes.episode import Episode, GripperTrack, PoseTrack

HOME = np.array([0.3, 0.0, 0.4])


def scripted(steps, *, rate_hz=100, gripper_hz=None, closure=0.0, noise_m=0.0, seed=0, name="0"):
    """An episode from steps of (seconds, path or None, closure or None).

    A path is the control points of a Bézier curve after the present position.
    """
    times, positions, gripper_times, closures = [0.0], [HOME], [0.0], [closure]
    for seconds, path, goal in steps:
        share = np.linspace(0, 1, 2001)[1:, None]
        eased = 3 * share**2 - 2 * share**3
        points = [positions[-1], *map(np.asarray, path or [positions[-1]])]
        while len(points) > 1:
            points = [(1 - eased) * a + eased * b for a, b in pairwise(points)]
        positions.extend(points[0])
        times.extend(times[-1] + seconds * share[:, 0])
        gripper_times.append(times[-1])
        closures.append(closures[-1] if goal is None else goal)
    t = np.arange(0, times[-1] + 1e-9, 1 / rate_hz)
    xyz = np.stack([np.interp(t, times, axis) for axis in np.array(positions).T], axis=1)
    xyz += np.random.default_rng(seed).normal(0, noise_m, xyz.shape)
    gripper_t = np.arange(0, times[-1] + 1e-9, 1 / (gripper_hz or rate_hz))
    gripper = GripperTrack(gripper_t, np.interp(gripper_t, gripper_times, closures))
    return Episode(name, PoseTrack(t, xyz, np.tile([1.0, 0, 0, 0], (len(t), 1))), gripper)


def pick_place(seed, *, rest_s=0.0, regrasp=False, grip=0.8, stroke_s=0.2, **sampling):
    rng = np.random.default_rng(seed)
    grasp, goal = rng.normal([0.5, -0.15, 0.05], 0.03), rng.normal([0.4, 0.25, 0.08], 0.03)
    rest = [(rest_s, None, None)] if rest_s else []
    again = [
        (0.3, None, None),
        (stroke_s, None, 0.0),
        (0.4, [grasp + 0.002], None),
        (stroke_s, None, grip),
    ]
    steps = [
        *rest,
        (1.5, [rng.normal([0.5, -0.1, 0.35], 0.1), grasp], None),
        *rest,
        (stroke_s, None, grip),
        *(again if regrasp else []),
        *rest,
        (1.5, [rng.normal([0.45, 0.05, 0.3], 0.1), goal], None),
        *rest,
        (stroke_s, None, 0.0),
        (0.6, [goal + np.array([0, 0, 0.1])], None),
    ]
    return scripted(steps, seed=seed, name=str(seed), **sampling)

"""What is recorded of a rollout."""

from contextlib import closing
from pathlib import Path

from geoentropy_ros.control.senses import as_deployed
from geoentropy_ros.datasets.recorded import DISCARDED, INFO_FILE, SAVED, episode_folders, read_info
from geoentropy_ros.datasets.store import Store
from geoentropy_ros.durable import write_text
from geoentropy_ros.episodes.deployment import Transform
from geoentropy_ros.episodes.profile import GripperSource, PoseSource, Profile
from geoentropy_ros.experiments.trials.log import History

ROLLOUTS = "rollouts"  # the data set, inside the trial folder


def rollout_profile(profile: Profile) -> Profile:
    """The arm's topics in deployment, with the policy's commands in place of the operator's."""
    deployment = profile.deploy
    assert deployment is not None
    deployed, arm = as_deployed(profile, deployment), deployment.arm
    topic = arm.current_topic()
    pose, extra = None, (*profile.extra_topics, *deployed.extra_topics)
    if not arm.pose_frame == (deployment.tool_offset or Transform()) == Transform():
        extra += (topic,)  # these are poses of another link, or in another frame
    elif arm.kind == "arx":
        pose = PoseSource(topic=topic, position=("end_pos[0:3]",), rpy=("end_pos[3:6]",))
    else:
        pose = PoseSource(topic=topic)
    changes = {
        "target": profile.target,
        "commanded_pose": pose,
        "commanded_gripper": _commanded_gripper(profile),
        "extra_topics": tuple(dict.fromkeys(extra)),
        "deploy": None,
    }
    return deployed.model_copy(update=changes)


def apply_changed_verdicts(root: Path, history: History) -> None:
    """Make the rollouts agree with the log. Their collector must have stopped."""
    changed = {a.episode: a.outcome for a in history.attempts if a.changed_from and a.episode}
    if not (changed and root.is_dir()):
        return
    with closing(Store(root)) as store:
        store.set_aside_unfinished()
        saved = episode_folders(root)
        for episode, outcome in changed.items():
            if outcome == "void":
                if episode in saved:
                    store.move(episode, SAVED, DISCARDED)
                continue
            if episode not in saved:
                store.restore(episode)
            folder = store.folder(episode)
            info = read_info(folder).model_copy(update={"success": outcome == "success"})
            write_text(folder / INFO_FILE, info.model_dump_json(indent=2))


def _commanded_gripper(profile: Profile) -> GripperSource | None:
    measured, deployment = profile.gripper, profile.deploy
    if measured is None or deployment is None:
        return None
    if deployment.arm.kind == "arx":
        topic, joint, field = deployment.arm.topic, None, "gripper"
    elif deployment.gripper and deployment.gripper.kind == "joint_state":
        topic, joint, field = deployment.gripper.topic, measured.joint or "gripper", None
    else:
        return None  # an action's goals are on no topic
    return GripperSource(
        topic=topic, joint=joint, field=field, open=measured.open, closed=measured.closed
    )

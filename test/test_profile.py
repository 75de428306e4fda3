import pytest

from geoentropy_ros.episodes.config import dump_config
from geoentropy_ros.episodes.profile import Source, load_profile, shipped_profiles
from geoentropy_ros.episodes.settings import read_settings
from geoentropy_ros.errors import UserError
from geoentropy_ros.nodes.bringup import pose_frame

CLEAN = (
    "name: mine\npose:\n  topic: /arm/pose\ngripper: {topic: /g, field: data, open: 0, closed: 1}\n"
)


def load(tmp_path, text, encoding="utf-8"):
    (tmp_path / "robot.yaml").write_bytes(text.encode(encoding))
    return load_profile(str(tmp_path / "robot.yaml"))


@pytest.mark.parametrize("name", shipped_profiles())
def test_shipped_profiles_load_under_their_own_name(name):
    assert load_profile(name.upper()).name == name


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8-sig"),
        (CLEAN, "utf-16"),
        (CLEAN.replace("\n", "\r\n\r\n"), "utf-8"),
        (CLEAN.replace("pose:", "Pose:").replace("topic", "TOPIC"), "utf-8"),
        (CLEAN.replace("/arm/pose", "arm/pose"), "utf-8"),
    ],
)
def test_a_profile_as_people_save_it_is_the_clean_one(tmp_path, text, encoding):
    assert load(tmp_path, text, encoding) == load(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("  topic: /arm", "  topik: /arm", "pose: unknown key 'topik'. Did you mean 'topic'"),
        ("closed: 1", "closed: 0", "'open' and 'closed' must differ"),
        ("field: data, ", "", "either 'joint' or 'field'"),
        ("/arm/pose", "/arm pose", "no ROS topic name"),
        ("name: mine", "name: a\nname: b", "'name' appears twice"),
        ("pose:\n", "pose\n", "not valid YAML"),
    ],
)
def test_a_mistake_in_a_profile_is_named(tmp_path, old, new, message):
    with pytest.raises(UserError, match=message):
        load(tmp_path, CLEAN.replace(old, new))


def test_an_unknown_robot_gets_the_nearest_name():
    with pytest.raises(UserError, match="Did you mean 'generic'"):
        load_profile("generik")


def test_options_override_a_settings_file(tmp_path):
    (tmp_path / "s.yaml").write_text("frame: tool\nevents: [close]\nmin_reach_m: 0.01")
    settings = read_settings(tmp_path / "s.yaml", frame="", events="Close, Open")
    assert (settings.frame, settings.events, settings.min_reach_m) == (
        "tool",
        ("close", "open"),
        0.01,
    )
    assert read_settings(events="none").events == ()
    with pytest.raises(UserError, match="must alternate"):
        read_settings(events="close,close")


def test_a_profile_that_extends_another_states_only_what_differs(tmp_path):
    (tmp_path / "lab").mkdir()
    (tmp_path / "lab" / "cell.yaml").write_text(
        "extends: ARX_X5\ncameras: {wrist: {topic: /a, rate_hz: 30}, top: {topic: /b}}"
    )
    profile = load(
        tmp_path,
        "Extends: lab/cell.yaml\nGripper: {Open: 4.9}\ncommanded_pose: null\n"
        "cameras: {wrist: {topic: /c}, top: null}",
    )
    shipped = load_profile("arx_x5")
    assert profile == shipped.model_copy(
        update={
            "gripper": shipped.gripper.model_copy(update={"open": 4.9}),
            "commanded_pose": None,
            "cameras": {"wrist": Source(topic="/c", rate_hz=30)},
        }
    )
    assert load(tmp_path, dump_config(profile)) == profile


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("extends: robot.yaml", "extends itself"),
        ("extends: ur5", "robot.yaml: extends: 'ur5' is neither.*Did you mean 'ur5e'"),
        ("extends: [ur5e, generic]", "one profile"),
        ("extend: ur5e", "Did you mean 'extends'"),
        ("extends: ur5e\ncamera: null", "Did you mean 'cameras'"),
        ("extends: ur5e\nscene: {workspace: {low: [0, 0, 0]}}", "'low' must lie below"),
        ("extends: ur5e\nscene: {rest_quaternion: [0, 0, 0, 0]}", "of length 1"),
        ("extends: ur5e\nscene: {cameras: {top: {mount: fixed}}}", "no camera is called 'top'"),
        ("extends: ur5e\nname: a\nName: b", "differ in letter case"),
    ],
)
def test_a_mistake_in_extending_is_named(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        load(tmp_path, text)


@pytest.mark.parametrize("name", shipped_profiles())
def test_the_launch_file_finds_each_profiles_frame(name, tmp_path):
    (tmp_path / "mine.yaml").write_text(f"extends: {name}")
    assert pose_frame(str(tmp_path / "mine.yaml"), "") == load_profile(name).frame

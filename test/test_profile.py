import pytest

from geoentropy_ros.episodes.profile import load_profile, shipped_profiles
from geoentropy_ros.episodes.settings import read_settings
from geoentropy_ros.errors import UserError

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

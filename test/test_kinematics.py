import numpy as np
import pytest
from demos import write_urdf
from hypothesis import given
from hypothesis import strategies as st
from pytransform3d.urdf import UrdfTransformManager
from scipy.spatial.transform import Rotation

from geoentropy_ros.datasets.table.reader import open_table
from geoentropy_ros.episodes.kinematics import load_chain
from geoentropy_ros.errors import UserError

LIFT = [
    ("lift", "revolute", "0 0 0", "0 0 0", "0 0 1"),
    ("end", "fixed", "1 0 0", "0 0 0", "1 0 0"),
]


@given(st.integers(0, 10**6))
def test_all_rows_at_once_equal_one_at_a_time(tmp_path_factory, seed):
    rng = np.random.default_rng(seed)
    kinds = ["revolute", *rng.choice(["revolute", "prismatic", "continuous", "fixed"], 4)]
    joints = [
        (f"j{i}", kind, *(" ".join(map(str, rng.normal(size=3))) for _ in range(3)))
        for i, kind in enumerate(kinds)
    ]
    urdf = write_urdf(tmp_path_factory.getbasetemp() / "random.urdf", joints)
    chain, manager = load_chain(urdf, None), UrdfTransformManager()
    manager.load_urdf(urdf.read_text())
    values = rng.uniform(-3, 3, (3, len(chain.names))) * [[0], [1], [np.nan]]
    poses = chain.tool_poses(values)
    assert np.isnan(poses[2]).all()
    for row, pose in zip(values[:2], poses):
        for name, value in zip(chain.names, row):
            manager.set_joint(name, value)
        expected = manager.get_transform("tool", "link0")
        np.testing.assert_allclose(pose[:3], expected[:3, 3], atol=1e-9)
        np.testing.assert_allclose(
            Rotation.from_quat(pose[3:]).as_matrix(), expected[:3, :3], atol=1e-9
        )


def test_a_pandas_joints_give_its_recorded_poses(real_data, tmp_path):
    quarter = np.pi / 2
    places = [
        "0 0 0.333",
        "0 0 0",
        "0 -0.316 0",
        "0.0825 0 0",
        "-0.0825 0.384 0",
        "0 0 0",
        "0.088 0 0",
    ]
    joints = [
        (f"panda_joint{i}", "revolute", place, f"{turns * quarter} 0 0", "0 0 1")
        for i, (place, turns) in enumerate(zip(places, [0, -1, 1, 1, -1, 1, 1]), 1)
    ]
    hand = ("hand", "fixed", "0 0 0.2104", f"0 0 {-quarter / 2}", "0 0 1")
    urdf, table = (
        write_urdf(tmp_path / "p.urdf", [*joints, hand]),
        real_data / "lila_franka/banana_il.csv",
    )
    computed = open_table(table, {"joints": "q1,q2,q3,q4,q5,q6,q7"}, urdf).load("3").pose
    recorded = open_table(table).load("3").pose
    np.testing.assert_allclose(computed.positions, recorded.positions, atol=1e-5)
    agreement = np.abs((computed.quaternions * recorded.quaternions).sum(axis=1))
    np.testing.assert_allclose(agreement, 1, atol=1e-5)


def test_a_table_of_joints_states_its_unit_in_the_header(tmp_path):
    urdf, table = write_urdf(tmp_path / "arm.urdf", LIFT), tmp_path / "joints.csv"
    table.write_text("t,Lift [deg]\n0,0\n0.1,\n0.2,90\n")
    pose = open_table(table, urdf=urdf).load("joints").pose
    np.testing.assert_allclose(pose.positions, [[1, 0, 0], [0, 1, 0]], atol=1e-9)
    for rows, message in (("0,0\n0.1,90", "joint_unit=deg"), ("0,0\n0.1,300", "its limits")):
        table.write_text(f"t,lift\n{rows}\n")
        with pytest.raises(UserError, match=message):
            open_table(table, urdf=urdf)


@pytest.mark.parametrize(
    ("old", "new", "link", "message"),
    [
        ("", "", "tol", "Did you mean 'tool'"),
        ("</robot>", "", None, "not a valid URDF"),
        ("<robot", '<!DOCTYPE robot [<!ENTITY a "b">]><robot', None, "DOCTYPE"),
        ("</robot>", '<x:arm xmlns:x="http://ros.org/wiki/xacro"/></robot>', None, "Expand it"),
        ('<axis xyz="0 0 1"', '<axis xyz="0 0 0"', None, "needs an axis"),
        ('<parent link="link1"', '<parent link="link0"', None, "--tool-link"),
    ],
)
def test_a_faulty_urdf_is_named(tmp_path, old, new, link, message):
    urdf = write_urdf(tmp_path / "arm.urdf", LIFT)
    urdf.write_text(urdf.read_text().replace(old, new))
    with pytest.raises(UserError, match=message):
        load_chain(urdf, link)

"""The MuJoCo description of a table, an arm with its gripper and cameras, and a task's objects."""

from collections.abc import Iterable

import numpy as np

from geoentropy_ros.sim.arms import Arm, Vector

TIMESTEP_S = 0.005
TOOL_LENGTH_M = 0.14  # from the flange to the point between the fingertips
FINGER_TRAVEL_M = 0.0425  # of each finger

_LINK_RADII_M = (0.05, 0.03)  # at the base and at the wrist

# The robot's parts have no `conaffinity`, so they meet the table and objects but not each other.
_WORLD = """
<mujoco>
  <compiler angle="radian" eulerseq="XYZ"/>
  <option timestep="{timestep}" integrator="implicitfast">
    <flag multiccd="enable"/>
  </option>
  <statistic extent="1" center="0.45 0 0.1"/>
  <visual>
    <quality offsamples="0" shadowsize="0" numslices="10" numstacks="2" numquads="1"/>
    <map znear="0.01" zfar="10"/>
    <headlight ambient="0.45 0.45 0.45" diffuse="0.2 0.2 0.2" specular="0 0 0"/>
  </visual>
  <default>
    <geom solimp="0.98 0.995 0.001" friction="0.5" density="800"/>
    <default class="drawn"><geom contype="0" conaffinity="0" mass="0"/></default>
    <default class="arm">
      <geom conaffinity="0" density="400" rgba="0.85 0.85 0.85 1"/>
      <joint armature="0.5"/>
      <position kp="2000" kv="100" forcerange="-80 80"/>
    </default>
    <default class="finger">
      <geom type="box" size="0.01 0.005 0.04" conaffinity="0" friction="1.2" mass="0.05"
            rgba="0.12 0.12 0.12 1"/>
      <joint type="slide" range="0 {travel}" armature="0.3"/>
      <position kp="500" kv="25"/>
    </default>
  </default>
  <worldbody>
    <light directional="true" dir="-0.3 0.2 -1" diffuse="0.45 0.45 0.45" specular="0 0 0"
           castshadow="false"/>
    <geom name="table" type="plane" pos="0.4 0 0" size="3 3 1" rgba="0.62 0.58 0.52 1"/>
    <camera name="third_person" pos="0.96 0 0.6" xyaxes="0 1 0 -1 0 1" fovy="48"/>
    <geom class="drawn" type="cylinder" size="0.055" fromto="0 0 0 0 0 {base_height}"
          rgba="0.85 0.85 0.85 1"/>
    {arm}
    {objects}
  </worldbody>
  <equality><joint joint1="left_finger" joint2="right_finger" solref="0.01 1"/></equality>
  <actuator>
    {actuators}
    <position class="finger" joint="left_finger"/>
    <position class="finger" joint="right_finger"/>
  </actuator>
</mujoco>
"""

_HAND = """
<body name="flange" pos="0 0 {flange_z}" euler="{flange_roll} 0 0" gravcomp="1">
  <geom type="cylinder" size="0.03" fromto="0 0 0 0 0 0.04" rgba="0.25 0.25 0.25 1"/>
  <body name="hand" pos="0 0 {tool_length}" gravcomp="1">
    <site name="tool" group="5"/>
    <camera name="hand" pos="0.05 0 -0.1" xyaxes="0 1 0 1 0 0" fovy="90"/>
    <geom type="box" pos="0 0 -0.085" size="0.018 0.055 0.015" rgba="0.25 0.25 0.25 1"/>
    <body name="left_finger" pos="0 -{finger_y} -0.03" childclass="finger" gravcomp="1">
      <joint name="left_finger" axis="0 1 0"/><geom/>
    </body>
    <body name="right_finger" pos="0 {finger_y} -0.03" childclass="finger" gravcomp="1">
      <joint name="right_finger" axis="0 -1 0"/><geom/>
    </body>
  </body>
</body>
"""


def describe(arm: Arm, objects: str) -> str:
    """The MJCF text. The arm's joints come first, then the two fingers', then the objects'."""
    return _WORLD.format(
        timestep=TIMESTEP_S,
        travel=FINGER_TRAVEL_M,
        base_height=arm.joints[0].offset_m[2],
        arm=_chain(arm),
        objects=objects,
        actuators="".join(
            f'<position class="arm" joint="joint{index}"/>' for index in range(len(arm.joints))
        ),
    )


def _chain(arm: Arm) -> str:
    """The links, each holding the next, and the hand in the last."""
    chain = _HAND.format(
        flange_z=arm.flange_z_m,
        flange_roll=arm.flange_roll,
        tool_length=TOOL_LENGTH_M,
        finger_y=FINGER_TRAVEL_M + 0.005,
    )
    reach: Vector = (0, 0, arm.flange_z_m)
    radii = np.linspace(*_LINK_RADII_M, len(arm.joints))
    for index, joint in reversed(list(enumerate(arm.joints))):
        radius = radii[index]
        tube = f'<geom type="capsule" size="{0.85 * radius}" fromto="0 0 0 {_text(reach)}"/>'
        chain = f"""
        <body name="link{index}" pos="{_text(joint.offset_m)}" euler="{joint.roll} 0 {joint.yaw}"
              childclass="arm" gravcomp="1">
          <joint name="joint{index}" range="{_text(joint.limits)}"/>
          <geom type="cylinder" size="{1.15 * radius} {radius}" rgba="{_text(arm.joint_rgb)} 1"/>
          {tube if any(reach) else ""}
          {chain}
        </body>"""
        reach = joint.offset_m
    return chain


def _text(numbers: Iterable[float]) -> str:
    return " ".join(map(str, numbers))

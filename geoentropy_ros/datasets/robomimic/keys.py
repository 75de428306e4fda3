"""The names in the files that we write."""

EXTRAS = "geoentropy"  # an attribute of `data`, and of each demonstration
STATE = {  # the columns of `episodes.actions` that each key holds
    "obs/robot0_eef_pos": slice(0, 3),
    "obs/robot0_eef_quat": slice(3, 7),
    "obs/robot0_gripper_closed": slice(7, 8),
}
ACTIONS, TARGET = "actions_unscaled", "target_pose"
CAMERA_SUFFIX = "_image"

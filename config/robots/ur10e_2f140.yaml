# A UR10e with a Robotiq 2F-140.
extends: ur5e_2f140
name: ur10e_2f140

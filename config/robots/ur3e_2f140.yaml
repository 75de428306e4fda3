# A UR3e with a Robotiq 2F-140.
extends: ur5e_2f140
name: ur3e_2f140

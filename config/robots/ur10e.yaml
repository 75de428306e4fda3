# A UR10e with a Robotiq 2F-85.
extends: ur5e
name: ur10e

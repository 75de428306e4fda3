# A UR16e with a Robotiq 2F-85.
extends: ur5e
name: ur16e

# A UR16e with a Robotiq 2F-140.
extends: ur5e_2f140
name: ur16e_2f140

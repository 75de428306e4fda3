"""Steering a phase's H_G into a band: the advice, a path to follow, and how long it will take."""

"""Simulated arms and tasks on MuJoCo, and their scripted demonstrators."""

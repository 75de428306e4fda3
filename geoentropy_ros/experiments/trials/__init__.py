"""Blind trials of checkpoints on an arm: the plan, its log, the operator's run and the report."""

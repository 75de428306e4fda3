"""Grids of simulated experiments, and their tables and plots. See docs/studies.md."""

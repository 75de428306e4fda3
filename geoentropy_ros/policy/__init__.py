"""ACT: the network, its training on episodes, checkpoints and inference."""

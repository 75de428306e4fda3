"""Seeds for `Simulation.reset`. No evaluation ever gets a layout that a recording could have."""

_RECORDING, _EVALUATION = 1, 2


def recording_seed(seed: int, episode: int, attempt: int = 0) -> tuple[int, ...]:
    return _RECORDING, episode, attempt, seed


def evaluation_seed(seed: int, trial: int) -> tuple[int, ...]:
    return _EVALUATION, trial, seed

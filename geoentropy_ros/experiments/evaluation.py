"""Trials of any controller in simulation, and their success rate."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from geoentropy_ros.experiments.intervals import wilson_interval
from geoentropy_ros.sim.seeds import evaluation_seed
from geoentropy_ros.sim.simulation import CONTROL_RATE_HZ, Controller, Simulation

Watcher = Callable[[Simulation, int], None]  # is shown each control period, and the trial's number


@dataclass(frozen=True)
class Trial:
    success: bool
    duration_s: float


class Still:
    """The baseline that no task may reward: an arm that never moves."""

    def start(self, simulation: Simulation) -> None:
        pass

    def step(self, simulation: Simulation) -> None:
        pass


def run_trials(
    simulation: Simulation,
    controller: Controller,
    trials: int,
    seed: int,
    watch: Watcher | None = None,
) -> Iterator[Trial]:
    """Each ends at success or at the task's time limit. A seed gives all controllers one series."""
    for number in range(trials):
        simulation.reset(evaluation_seed(seed, number))
        controller.start(simulation)
        while not simulation.succeeded() and simulation.time < simulation.task.time_limit_s:
            controller.step(simulation)
            simulation.advance(1 / CONTROL_RATE_HZ)
            if watch:
                watch(simulation, number)
        yield Trial(simulation.succeeded(), simulation.time)


def summarise(trials: list[Trial]) -> dict[str, Any]:
    durations = [trial.duration_s for trial in trials if trial.success]
    return {
        "successes": len(durations),
        "trials": len(trials),
        "interval": list(wilson_interval(len(durations), len(trials))),
        "seconds_to_success": fmean(durations) if durations else None,
        "outcomes": [trial.success for trial in trials],
    }


def describe(summary: dict[str, Any]) -> str:
    successes, trials, (low, high) = summary["successes"], summary["trials"], summary["interval"]
    return (
        f"{successes} of {trials} trials succeeded: {successes / trials:.0%} "
        f"(95% interval {low:.0%} to {high:.0%})."
    )

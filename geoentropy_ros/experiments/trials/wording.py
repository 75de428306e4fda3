"""A report in words, the same in the table and the picture."""

from geoentropy_ros.experiments.trials.paired import MAX_FURTHER_ROUNDS, POWER
from geoentropy_ros.experiments.trials.report import Comparison, Report, Result


def heading(report: Report) -> str:
    progress = f"{report.done} of {report.planned} trials done"
    return f"{report.task}: {progress}" if report.task else progress


def success(result: Result) -> str:
    share = f", {result.successes / result.trials:.0%}" if result.trials else ""
    return f"{result.successes} of {result.trials}{share}"


def conclusions(report: Report) -> list[str]:
    lines = [_conclusion(comparison) for comparison in report.comparisons]
    if lines:
        several = f", with Holm's correction for {len(lines)} pairs" if len(lines) > 1 else ""
        lines.append(f"p is from McNemar's exact test{several}.")
    if report.blind:
        lines.append("The checkpoints stay pooled until the last trial, or until --unblind.")
    return lines + report.notes


def _conclusion(pair: Comparison) -> str:
    p = "p < 0.001" if pair.p_adjusted < 0.001 else f"p = {pair.p_adjusted:.2g}"
    evidence = f"it won {pair.wins} and lost {pair.losses} of {pair.rounds} shared rounds ({p})"
    if pair.decided:
        return f"{pair.ahead} is better than {pair.behind}: {evidence}."
    undecided = f"{pair.ahead} cannot be told from {pair.behind}: {evidence}."
    if pair.wins == pair.losses:
        return f"{undecided} With no lead, there is no telling how many more trials it takes."
    more = pair.further_trials or f"over {MAX_FURTHER_ROUNDS}"
    return (
        f"{undecided} If these rates are the true ones, an {POWER:.0%} chance of a decision "
        f"takes {more} more of each."
    )

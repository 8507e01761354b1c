"""The held-out scores with which a run ends."""

from __future__ import annotations

from typing import TYPE_CHECKING

from radonc_core.cli.output import print_table, printable

if TYPE_CHECKING:
    from radonc_core import Estimate, Evaluation, RunResult


def print_result(result: RunResult) -> None:
    evaluations = [*result.evaluations.values(), *filter(None, [result.constant])]
    if evaluations:
        config = result.config
        origin = "synthetic" if config.data.source == "synthetic" else "TCGA"
        cases = (
            f"{origin} {config.site} cases; reward is {config.verifier.name}" if config.site else f"{config.env} items"
        )
        print(f"\nHeld out ({config.eval.split} split): n = {evaluations[0].n} {cases}\n")
        _print_stages(evaluations)
        print()
        for (stage, over), gain in result.gains.items():
            doubt = "; the interval includes 0" if gain.low <= 0 <= gain.high else ""
            print(f"{stage} - {over}: {gain.mean:+.3f}, paired 95% interval {_interval(gain, '+')}{doubt}")
        print()
        _print_groups(evaluations)
    if result.constant:
        answer = printable(" ".join(result.constant.completions[0].split()))
        print(f"\nconstant is the best single answer for all these cases:\n  {answer}\n")
    print(f"Run folder: {result.path}")


def _print_stages(evaluations: list[Evaluation]) -> None:
    rows = []
    for evaluation in evaluations:
        reward, metrics = evaluation.reward, (f"{value:.3f}" for value in evaluation.metrics.values())
        rows.append([evaluation.stage, f"{reward.mean:.3f}", _interval(reward), *metrics])
    print_table(["stage", "reward", "95% interval", *evaluations[0].metrics], rows)


def _print_groups(evaluations: list[Evaluation]) -> None:
    by_stage = [evaluation.groups for evaluation in evaluations]
    rows = [[group, n, *(f"{groups[group][1]:.3f}" for groups in by_stage)] for group, (n, _) in by_stage[0].items()]
    print_table(["reward by group", "n", *(evaluation.stage for evaluation in evaluations)], rows)


def _interval(estimate: Estimate, sign: str = "") -> str:
    return f"{estimate.low:{sign}.3f} to {estimate.high:{sign}.3f}"

"""Steps a second with 256 environments on one core, beside oncosim under SyncVectorEnv: python benchmarks/gyms.py

The two take turns, on the same random actions and through the ends of episodes. The median of the rounds is shown.
"""

from __future__ import annotations

import itertools
import statistics
import time
from typing import Any

import gymnasium
import oncosim  # noqa: F401

import radonc_gyms  # noqa: F401
from tables import print_table

COUNT, ROUNDS = 256, 3
STEPS = {"BeamSelection": 32, "DoseFractionation": 62, "AdaptiveRT": 62}
OUR_REPEATS = 20


def steps_a_second(envs: Any, actions: list[Any], repeats: int) -> float:
    envs.reset(seed=0)
    started = time.perf_counter()
    for action in itertools.chain.from_iterable([actions] * repeats):
        envs.step(action)
    return COUNT * len(actions) * repeats / (time.perf_counter() - started)


def main() -> None:
    rows = []
    for name, steps in STEPS.items():
        ours, peer = (
            gymnasium.make_vec(f"radonc/{name}-v0", COUNT),
            gymnasium.make_vec(f"oncosim/{name}-v0", COUNT, "sync"),
        )
        peer.action_space.seed(0)
        actions = [peer.action_space.sample() for _ in range(steps)]
        for envs in (ours, peer):
            steps_a_second(envs, actions[:2], 1)  # compiles, and passes Gymnasium's first-step checks
        rates = [(steps_a_second(ours, actions, OUR_REPEATS), steps_a_second(peer, actions, 1)) for _ in range(ROUNDS)]
        ratios = [fast / slow for fast, slow in rates]
        medians = (f"{statistics.median(column):,.0f}" for column in zip(*rates, strict=True))
        rows.append([name, *medians, f"{statistics.median(ratios):.0f} ({min(ratios):.0f} to {max(ratios):.0f})"])
    print_table(["Environment", "radonc", "oncosim", "Ratio, with its range"], rows)


if __name__ == "__main__":
    main()

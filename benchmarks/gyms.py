"""The simulators on one core, beside oncosim: OMP_NUM_THREADS=1 python benchmarks/gyms.py

First, steps a second with 256 environments, and oncosim under SyncVectorEnv. The two take turns,
 on the same random actions and through the ends of episodes. The median of the rounds is shown.
"""

from __future__ import annotations

import contextlib
import itertools
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

import gymnasium
import oncosim  # noqa: F401

import radonc_core
import radonc_gyms  # noqa: F401
from tables import print_table

COUNT, ROUNDS = 256, 3
STEPS = {"BeamSelection": 32, "DoseFractionation": 62, "AdaptiveRT": 62}
OUR_REPEATS = 20
PPO_STEPS = 40


def steps_a_second(envs: Any, actions: list[Any], repeats: int) -> float:
    envs.reset(seed=0)
    started = time.perf_counter()
    for action in itertools.chain.from_iterable([actions] * repeats):
        envs.step(action)
    return COUNT * len(actions) * repeats / (time.perf_counter() - started)


def print_vector_speeds() -> None:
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


def print_beam_steps() -> None:
    rows = []
    for dimensions, (patient, beams) in itertools.product((2, 3), (("random", 5), ("tg119", 9))):
        env, times = gymnasium.make("radonc/BeamAngles-v0", dimensions=dimensions, patient=patient, beams=beams), []
        for seed in range(ROUNDS + 1):
            env.reset(seed=seed)
            for beam in range(beams):
                started = time.perf_counter()
                env.step(36 * beam // beams)
                times += [1e3 * (time.perf_counter() - started)] if seed else []  # the first compiles
        rows.append(
            [f"{dimensions}D, `{patient}`, {beams} beams", f"{statistics.mean(times):.1f}", f"{max(times):.1f}"]
        )
    print_table(["BeamAngles", "Mean ms a step", "Slowest"], rows)


def print_training_times() -> None:
    from oncosim.agents.ppo import evaluate_ppo, train_ppo

    def ours(steps: int, seed: int) -> float:
        settings = {"sb3_ppo.steps": steps, "eval.max_cases": None}
        return (
            radonc_core.run(env="AdaptiveRT", algo="sb3_ppo", seed=seed, overrides=settings)
            .evaluations["sb3_ppo"]
            .reward.mean
        )

    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        ours(1, 0)  # imports and compiles, for both
        started = time.perf_counter()
        train_ppo("oncosim/AdaptiveRT-v0", save_dir="peer")
        peer = time.perf_counter() - started
        score = evaluate_ppo("oncosim/AdaptiveRT-v0", str(next(Path("peer").glob("*.zip"))))["mean_reward"]
        rows = [["oncosim, 90,000 actions, seed 42", f"{peer:.1f} s", "1", f"{score:.3f}"]]
        for seed in (42, 43, 44):
            started = time.perf_counter()
            score, taken = ours(PPO_STEPS, seed), time.perf_counter() - started
            rows.append(
                [f"`sb3_ppo.steps={PPO_STEPS}`, seed {seed}", f"{taken:.1f} s", f"{taken / peer:.2f}", f"{score:.3f}"]
            )
    print_table(["PPO on AdaptiveRT", "Time", "Share of the peer's", "Return"], rows)


def main() -> None:
    print_vector_speeds()
    print_beam_steps()
    print_training_times()


if __name__ == "__main__":
    main()

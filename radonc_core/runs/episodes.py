"""Held-out episodes of a simulator, as a task, so that a numeric policy is evaluated and stored like any other.

An item is a seed. A completion is the JSON of the episode's return and actions.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from typing import Any

import numpy as np

from radonc_core.contracts.environment import Environment
from radonc_core.contracts.task import Item, Score, Split, Task
from radonc_core.errors import RunError
from radonc_core.runs.progress import progress

# The test seeds are those of OncoSim's paper.
_SEEDS = {"train": range(0), "val": range(10_042, 10_142), "test": range(42, 142)}
_MOST_STEPS = 1_000_000


class Episodes(Task):
    def __init__(self, environment: Environment) -> None:
        self.environment = environment

    def items(self, split: Split) -> Sequence[Item]:
        return [Item(str(seed), []) for seed in _SEEDS[split]]

    def score(self, item: Item, completions: Sequence[str]) -> list[Score]:
        episodes = map(json.loads, completions)
        return [Score(episode["return"], {"steps": len(episode["actions"])}) for episode in episodes]

    def play(self, stage: str, agent: Callable[[Any], Any], items: Sequence[Item]) -> Iterator[list[str]]:
        with closing(self.environment.make()) as env, progress(f"evaluating {stage}", len(items)) as advance:
            yield [_episode(env, agent, int(item.id)) for item in items]
            advance(len(items), "")


def _episode(env: Any, agent: Callable[[Any], Any], seed: int) -> str:
    observation, total, actions = env.reset(seed=seed)[0], 0.0, []
    for _ in range(_MOST_STEPS):
        action = agent(observation)
        observation, reward, terminated, truncated, _info = env.step(action)
        total += float(reward)
        actions.append(np.asarray(action).tolist())
        if terminated or truncated:
            return json.dumps({"return": total, "actions": actions})
    raise RunError(f"An episode has not ended in {_MOST_STEPS:,} steps. Give the environment a time limit.")

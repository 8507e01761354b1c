"""Groups of samples from the backend, with their rewards."""

from __future__ import annotations

import logging
import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from radonc_algorithms.settings import SamplingSettings
from radonc_core import Item, Rollout, Run, RunError, Task

log = logging.getLogger("radonc")

_PROMPTS_PER_REQUEST = 32


@dataclass(frozen=True)
class Group:
    """The samples of one prompt."""

    item: Item
    prompt_ids: Sequence[int]
    rollouts: Sequence[Rollout]
    completions: Sequence[str]
    rewards: Sequence[float]


def seed_for(run: Run, *purpose: object) -> int:
    """Each use of chance has a seed of its own, so there is no random state for a resume to restore."""
    return random.Random(repr((run.seed, *purpose))).getrandbits(30)


def training_items(task: Task, run: Run) -> Iterator[Item]:
    """A stream of its own, so that it does not begin with the very cases that the warm start saw."""
    return task.stream(run.seed + 2**31)


def sample_groups(
    run: Run, task: Task, items: Sequence[Item], settings: SamplingSettings, *, seed: int, version: int
) -> list[Group]:
    backend = run.rollout_backend()
    tokenizer = backend.model.tokenizer
    prompts = [tokenizer.prompt_ids(item.prompt) for item in items]
    groups = []
    for item, prompt, rollouts in zip(items, prompts, backend.sample(prompts, settings.sampling(seed)), strict=True):
        if any(rollout.version != version for rollout in rollouts):
            raise RunError(
                f"The backend sampled from other weights than version {version}. "
                "Make sure that nothing else uses the same server."
            )
        if not all(math.isfinite(sum(rollout.logprobs)) for rollout in rollouts):
            raise run.diverged("its scores are not finite")
        completions = [tokenizer.text(rollout.token_ids) for rollout in rollouts]
        rewards = [score.reward for score in task.score(item, completions)]
        groups.append(Group(item, prompt, rollouts, completions, rewards))
    return groups


def sample_from(
    start: Path | None,
    run: Run,
    task: Task,
    items: Sequence[Item],
    settings: SamplingSettings,
    part: slice = slice(None),
) -> list[Group]:
    """Samples of the model that the stage starts from, for all the items or a part of them."""
    backend = run.backend(start)
    groups: list[Group] = []
    begin, end, _ = part.indices(len(items))
    for first in range(begin, end, _PROMPTS_PER_REQUEST):
        some = items[first : min(first + _PROMPTS_PER_REQUEST, end)]
        log.info("%s: sampling prompts %d to %d of %d", run.stage, first + 1, first + len(some), len(items))
        groups += sample_groups(run, task, some, settings, seed=seed_for(run, "start", first), version=0)
    backend.release()
    return groups

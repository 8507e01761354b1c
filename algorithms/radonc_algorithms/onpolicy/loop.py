"""Sample, score, update, sync."""

from __future__ import annotations

import itertools
import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import torch

from radonc_algorithms.onpolicy.algorithm import OnPolicyAlgorithm
from radonc_algorithms.onpolicy.packing import Sample
from radonc_algorithms.onpolicy.policy import TrainedPolicy
from radonc_core import Item, Rollout, RolloutBackend, Run, RunError, Sampling, Task

log = logging.getLogger("radonc")

# Under the banded verifiers, every concordant plan earns more than this and no other does.
_GOOD_REWARD = 0.5
_STEPS_WITHOUT_SIGNAL_TO_WARN = 5


@dataclass(frozen=True)
class _Group:
    """The samples of one prompt."""

    prompt_ids: Sequence[int]
    rollouts: Sequence[Rollout]
    rewards: Sequence[float]

    @property
    def flat(self) -> bool:
        return max(self.rewards) - min(self.rewards) < 1e-9


def train(algorithm: OnPolicyAlgorithm, task: Task, run: Run, start: Path | None) -> Path:
    settings = algorithm.settings
    steps = settings.total_steps(len(task.items("train")), settings.prompts_per_step)
    backend = run.rollout_backend()
    policy = TrainedPolicy(run, start)
    parameters = [parameter for parameter in policy.module.parameters() if parameter.requires_grad]
    optimizer = torch.optim.AdamW(parameters, lr=settings.learning_rate, weight_decay=0, fused=True)
    # A stream of its own, so that it does not begin with the very cases that the warm start saw.
    stream = task.stream(run.seed + 2**31)
    history = []

    backend.sync(policy, version=0)
    with run.steps(steps) as log_step:
        for step in range(steps):
            items = list(itertools.islice(stream, settings.prompts_per_step))
            groups = _collect(algorithm, task, items, backend, policy, version=step)
            loss, kl = policy.backward(_samples(algorithm, groups), settings)
            grad_norm = torch.nn.utils.clip_grad_norm_(parameters, settings.max_grad_norm).item()
            history.append(_metrics(groups) | {"kl": kl, "loss": loss, "grad_norm": grad_norm})
            log_step(history[-1])  # stops the run on a non-finite value, before it reaches the weights

            optimizer.param_groups[0]["lr"] = settings.learning_rate * _rate(step, steps, settings.warmup_share)
            optimizer.step()
            optimizer.zero_grad()
            backend.sync(policy, version=step + 1)
            if len(history) == min(steps, _STEPS_WITHOUT_SIGNAL_TO_WARN) or len(history) % 50 == 0:
                _warn_of_no_signal(history[-_STEPS_WITHOUT_SIGNAL_TO_WARN:], run.stage)
            if run.should_stop:
                break
    return run.checkpoint(policy.save)


def _rate(step: int, steps: int, warmup_share: float) -> float:
    """The share of the learning rate. It is never 0, as that would waste a batch of samples."""
    warmup = int(warmup_share * steps)
    return min((step + 1) / (warmup + 1), (steps - step) / (steps - warmup))


def _collect(
    algorithm: OnPolicyAlgorithm,
    task: Task,
    items: Sequence[Item],
    backend: RolloutBackend,
    policy: TrainedPolicy,
    version: int,
) -> list[_Group]:
    settings, tokenizer = algorithm.settings, policy.model.tokenizer
    sampling = Sampling(
        n=settings.samples_per_prompt, temperature=settings.temperature, max_new_tokens=settings.max_new_tokens
    )
    prompts = [tokenizer.prompt_ids(item.prompt) for item in items]
    groups = []
    for item, prompt, rollouts in zip(items, prompts, backend.sample(prompts, sampling), strict=True):
        if any(rollout.version != version for rollout in rollouts):
            raise RunError(
                f"The backend sampled from other weights than version {version}. "
                "Make sure that nothing else uses the same server."
            )
        if not all(math.isfinite(sum(rollout.logprobs)) for rollout in rollouts):
            raise RunError("The model has diverged: its scores are not finite. Lower the learning rate.")
        completions = [tokenizer.text(rollout.token_ids) for rollout in rollouts]
        groups.append(_Group(prompt, rollouts, algorithm.rewards(task, item, completions)))
    return groups


def _samples(algorithm: OnPolicyAlgorithm, groups: Sequence[_Group]) -> list[Sample]:
    """A sample that was cut off counts in its group's baseline, and is itself not trained on."""
    return [
        Sample(group.prompt_ids, rollout.token_ids, rollout.loss_mask, advantage)
        for group in groups
        for rollout, advantage in zip(group.rollouts, algorithm.advantages(group.rewards), strict=True)
        if rollout.finished and any(rollout.loss_mask)
    ]


def _metrics(groups: Sequence[_Group]) -> dict[str, float]:
    rollouts = [rollout for group in groups for rollout in group.rollouts]
    return {
        "reward": fmean(reward for group in groups for reward in group.rewards),
        "length": fmean(len(rollout.token_ids) for rollout in rollouts),
        "cut_off": fmean(not rollout.finished for rollout in rollouts),
        "no_spread": fmean(group.flat for group in groups),
        "all_right": fmean(group.flat and group.rewards[0] > _GOOD_REWARD for group in groups),
        "all_wrong": fmean(group.flat and group.rewards[0] <= _GOOD_REWARD for group in groups),
    }


def _warn_of_no_signal(recent: Sequence[dict[str, float]], stage: str) -> None:
    mean = {name: fmean(metrics[name] for metrics in recent) for name in recent[0]}
    if mean["cut_off"] > 0.5:
        log.warning(
            "%.0f%% of samples were cut off, and so not trained on. Raise %s.max_new_tokens, "
            "or lengthen the warm start.",
            100 * mean["cut_off"],
            stage,
        )
    if mean["no_spread"] > 0.75:
        cure = "shorten the warm start" if mean["all_right"] > mean["all_wrong"] else "lengthen the warm start"
        log.warning(
            "Most prompts' samples all earn the same (%.0f%% of groups all right, %.0f%% all wrong), so there is "
            "little to learn from. Raise %s.temperature, or %s.",
            100 * mean["all_right"],
            100 * mean["all_wrong"],
            stage,
            cure,
        )

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path

from pydantic import Field

from radonc_algorithms.settings import TRAIN_MODULES, TrainingSettings
from radonc_core import Algorithm, Item, Run, Task


class OnPolicySettings(TrainingSettings):
    prompts_per_step: int = Field(4, ge=1)
    samples_per_prompt: int = Field(8, ge=2)
    temperature: float = Field(0.8, gt=0)
    kl_weight: float = Field(0.04, ge=0)
    max_new_tokens: int = Field(256, ge=1)
    tokens_per_pass: int = Field(1024, ge=1)


class OnPolicyAlgorithm(Algorithm[Task]):
    """One gradient step on each fresh batch, with a KL penalty to the starting policy."""

    Settings = OnPolicySettings
    settings: OnPolicySettings
    requires = TRAIN_MODULES
    extra = "train"
    needs_rollouts = True

    def rewards(self, task: Task, item: Item, completions: Sequence[str]) -> list[float]:
        """The reward of each sample of one prompt."""
        return [score.reward for score in task.score(item, completions)]

    @abstractmethod
    def advantages(self, rewards: Sequence[float]) -> list[float]:
        """The advantage of each sample of one prompt."""

    def train(self, problem: Task, run: Run, start: Path | None) -> Path:
        from radonc_algorithms.onpolicy.loop import train

        return train(self, problem, run, start)

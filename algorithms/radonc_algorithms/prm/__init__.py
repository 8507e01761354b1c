"""GRPO with a process reward: the verifier's reward, plus a weight times the mean score of the steps."""

from __future__ import annotations

import random
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Literal

from pydantic import Field

from radonc_algorithms.grpo import GRPO
from radonc_algorithms.onpolicy import OnPolicySettings
from radonc_algorithms.prm.fidelity import measure, report
from radonc_algorithms.prm.scorers import KeywordDensity, StepScorer
from radonc_core import Algorithm, InputError, Item, Location, Model, Run, RunConfig, Task, hookimpl


class PRMSettings(OnPolicySettings):
    scorer: Literal["learned", "heuristic"] = "learned"
    step_weight: float = Field(0.3, ge=0)
    encoder: Location = Field("sentence-transformers/all-MiniLM-L6-v2", min_length=1)
    scorer_steps: int = Field(400, ge=1)
    scorer_learning_rate: float = Field(2e-4, gt=0)
    check_prompts: int = Field(32, ge=1)


class PRM(GRPO):
    Settings = PRMSettings
    settings: PRMSettings
    _scorer: StepScorer

    def prepare(self, config: RunConfig) -> None:
        if self.settings.scorer == "learned":
            Model(self.settings.encoder).prepare()

    def check(self, problem: Task, config: RunConfig, model: Model) -> None:
        super().check(problem, config, model)
        self._check_task(problem)
        if self.settings.scorer == "learned":
            _ = Model(self.settings.encoder).folder

    def train(self, problem: Task, run: Run, start: Path | None) -> Path:
        self._scorer = self._learned(problem, run) if self.settings.scorer == "learned" else KeywordDensity()
        measured = partial(measure, self._scorer, problem, run, start, self.settings)
        report(run.checkpoint(measured, "prm-fidelity"), self.settings.scorer)
        return super().train(problem, run, start)

    def bonuses(self, task: Task, item: Item, completions: Sequence[str]) -> list[float]:
        return [self.settings.step_weight * score for score in self._scorer.means(task, item, completions)]

    def _learned(self, task: Task, run: Run) -> StepScorer:
        from radonc_algorithms.prm.learned import LearnedScorer, fit

        folder = run.checkpoint(partial(fit, task, run, self.settings), "prm-scorer")
        return LearnedScorer(folder, run.model.device)

    def _check_task(self, task: Task) -> None:
        item, learned = task.items("train")[0], self.settings.scorer == "learned"
        if not (task.labelled_steps(item, random.Random(0)) if learned else task.keywords(item)):
            needed = "labelled_steps" if learned else "keywords"
            raise InputError(f"prm.scorer={self.settings.scorer} needs a task with {needed}. Use --algo grpo.")
        if not task.items("val"):
            raise InputError("prm measures its scorer on the val split, which is empty. Change data.splits.")


@hookimpl
def radonc_algorithm() -> type[Algorithm[Task]]:
    return PRM

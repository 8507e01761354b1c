"""Supervised fine-tuning on the task's reference completions."""

from __future__ import annotations

from pathlib import Path

from pydantic import Field

from radonc_algorithms.settings import TRAIN_MODULES, TrainingSettings
from radonc_core import Algorithm, Run, Task, hookimpl


class SFTSettings(TrainingSettings):
    batch_size: int = Field(4, ge=1)


class SFT(Algorithm[Task]):
    Settings = SFTSettings
    settings: SFTSettings
    requires = (*TRAIN_MODULES, "trl", "datasets", "accelerate")
    extra = "train"
    needs_warm_start = False

    def train(self, problem: Task, run: Run, start: Path | None) -> Path:
        from radonc_algorithms.sft_trainer import fine_tune

        return fine_tune(problem, run, start, self.settings)


@hookimpl
def radonc_algorithm() -> type[Algorithm[Task]]:
    return SFT

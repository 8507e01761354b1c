"""Settings that the algorithms share."""

from __future__ import annotations

import logging
import math

from pydantic import Field

from radonc_core import PluginSettings

TRAIN_MODULES = ("torch", "transformers", "peft")


class TrainingSettings(PluginSettings):
    """A stage lasts `steps` or else `epochs`, one by default. Its rate warms up, then falls linearly."""

    steps: int | None = Field(None, ge=1)
    epochs: float | None = Field(None, gt=0)
    learning_rate: float = Field(1e-5, gt=0)
    warmup_share: float = Field(0.1, ge=0, lt=1)
    max_grad_norm: float = Field(1.0, gt=0)

    def total_steps(self, cases: int, cases_per_step: int) -> int:
        if self.steps and self.epochs:
            logging.getLogger("radonc").warning(
                "steps=%d overrides epochs. Set steps=null to go by epochs.", self.steps
            )
        return self.steps or math.ceil((self.epochs or 1) * cases / cases_per_step)

from __future__ import annotations

import itertools
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from radonc_core.config import RunConfig
from radonc_core.runs.evaluation import Estimate, Evaluation


@dataclass(frozen=True)
class RunResult:
    """A finished run. `evaluations` are by stage, in order, and `constant` is that of the best constant answer."""

    path: Path
    model: Path
    config: RunConfig
    evaluations: Mapping[str, Evaluation]
    constant: Evaluation | None

    @property
    def gains(self) -> dict[tuple[str, str], Estimate]:
        """Each stage's paired gain over the one before, as in `gains["grpo", "sft"]`."""
        pairs = itertools.pairwise(self.evaluations.values())
        return {(after.stage, before.stage): after.gain_over(before) for before, after in pairs}

    def summary(self) -> dict[str, Any]:
        constant = self.constant and self.constant.summary() | {"completion": self.constant.completions[0]}
        return {
            "split": self.config.eval.split,
            "stages": {stage: evaluation.summary() for stage, evaluation in self.evaluations.items()},
            "gains": [{"stage": stage, "over": over, **asdict(gain)} for (stage, over), gain in self.gains.items()],
            "constant": constant,
        }

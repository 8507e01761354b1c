"""Whether a step scorer ranks the policy's samples as the verifier does, on cases that it was not trained on."""

from __future__ import annotations

import json
import logging
import random
from pathlib import Path
from statistics import pstdev
from typing import TYPE_CHECKING, Any

from radonc_algorithms.prm.scorers import StepScorer
from radonc_algorithms.sampling import sample_from, seed_for
from radonc_core import Run, Task

if TYPE_CHECKING:
    from radonc_algorithms.prm import PRMSettings

log = logging.getLogger("radonc")

_WANTED = 0.7


def measure(scorer: StepScorer, task: Task, run: Run, start: Path | None, settings: PRMSettings, folder: Path) -> None:
    from scipy.stats import spearmanr

    held_out = task.items("val")
    items = random.Random(seed_for(run, "fidelity")).sample(held_out, min(len(held_out), settings.check_prompts))
    rows: list[dict[str, Any]] = [
        {"id": group.item.id, "completion": completion, "reward": reward, "step_score": score}
        for group in sample_from(start, run, task, items, settings)
        for completion, reward, score in zip(
            group.completions, group.rewards, scorer.means(task, group.item, group.completions), strict=True
        )
    ]
    rewards, scores = ([row[key] for row in rows] for key in ("reward", "step_score"))
    varied = len({*rewards}) > 1 and len({*scores}) > 1
    fidelity = {
        "spearman": float(spearmanr(scores, rewards).statistic) if varied else None,
        "samples": len(rows),
        "score_spread": pstdev(scores),
        "reward_spread": pstdev(rewards),
    }
    (folder / "samples.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    (folder / "fidelity.json").write_text(json.dumps(fidelity, indent=2) + "\n")


def report(folder: Path, scorer: str) -> None:
    fidelity = json.loads((folder / "fidelity.json").read_text())
    spearman, samples = fidelity["spearman"], f"{fidelity['samples']} held-out samples"
    if spearman is None:
        finding = (
            f"it cannot be judged, as {'it' if fidelity['reward_spread'] else 'the verifier'} scores {samples} alike"
        )
    else:
        finding = f"its Spearman correlation with the verifier is {spearman:.2f} on {samples}"
    if spearman is not None and spearman >= _WANTED:
        log.info("prm: the %s step scorer is fit to use: %s", scorer, finding)
        return
    cure = "Raise prm.scorer_steps or prm.check_prompts" if scorer == "learned" else "Set prm.scorer=learned"
    log.warning(
        "THE STEP SCORER MAY MISLEAD TRAINING. For the %s one, %s, and %.1f or more is wanted. "
        "%s, lower prm.step_weight, or use --algo grpo. The samples are in %s.",
        *(scorer, finding, _WANTED, cure, folder),
    )

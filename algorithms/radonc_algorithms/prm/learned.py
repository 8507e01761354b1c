"""A pretrained encoder with a head that says whether a step is true of the case."""

from __future__ import annotations

import itertools
import logging
import random
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

import torch
from transformers import AutoModelForTokenClassification, AutoTokenizer, get_linear_schedule_with_warmup, set_seed

from radonc_algorithms.prm.scorers import StepScorer
from radonc_algorithms.sampling import seed_for
from radonc_core import InputError, Item, Model, Run, RunError, Task

if TYPE_CHECKING:
    from radonc_algorithms.prm import PRMSettings

log = logging.getLogger("radonc")

_CONTEXT_TOKENS, _STEP_TOKENS = 384, 96
_STEPS_A_PASS = 48
_CASES_A_STEP = 4


class LearnedScorer(StepScorer):
    """It is loaded on first use, and so on the leader alone."""

    def __init__(self, folder: Path, device: str) -> None:
        self._folder, self._device = folder, device

    @cached_property
    def encoder(self) -> Any:
        return AutoModelForTokenClassification.from_pretrained(self._folder, num_labels=1, dtype="float32").to(
            self._device
        )

    @cached_property
    def tokenizer(self) -> Any:
        return AutoTokenizer.from_pretrained(self._folder)

    @torch.no_grad()
    def scores(self, task: Task, item: Item, steps: Sequence[str]) -> list[float]:
        context, passes = task.step_context(item), range(0, len(steps), _STEPS_A_PASS)
        logits = (self.logits(context, steps[first : first + _STEPS_A_PASS]) for first in passes)
        return [score for some in logits for score in some.sigmoid().tolist()]

    def logits(self, context: str, steps: Sequence[str]) -> torch.Tensor:
        """All steps go in one row after the context. Each sees the context and itself, as if it were the only one."""
        tokenizer = self.tokenizer
        start = tokenizer(context, truncation=True, max_length=_CONTEXT_TOKENS)["input_ids"]
        encoded = tokenizer(list(steps), truncation=True, max_length=_STEP_TOKENS)["input_ids"]
        pieces = [start, *encoded]
        ids, owners, positions = torch.tensor(
            [
                (token, owner, place + (len(start) if owner else 0))
                for owner, piece in enumerate(pieces)
                for place, token in enumerate(piece)
            ],
            device=self._device,
        ).T
        sees = (owners[:, None] == owners) | (owners == 0)
        mask = torch.zeros(sees.shape, device=self._device).masked_fill(~sees, torch.finfo(torch.float32).min)
        inputs = {"input_ids": ids[None], "position_ids": positions[None], "attention_mask": mask[None, None]}
        if getattr(self.encoder.config, "type_vocab_size", 0) > 1:
            inputs["token_type_ids"] = (owners > 0).long()[None]
        by_token = self.encoder(**inputs).logits[0, :, 0].split([len(piece) for piece in pieces])
        return torch.stack([some.mean() for some in by_token[1:]])


def fit(task: Task, run: Run, settings: PRMSettings, folder: Path) -> None:
    """Train a scorer on the labelled steps of the training cases, and save it."""
    seed, total = seed_for(run, "scorer"), settings.scorer_steps
    set_seed(seed)
    scorer, rng, stream = (
        LearnedScorer(Model(settings.encoder).folder, run.model.device),
        random.Random(seed),
        task.stream(seed),
    )
    try:
        scorer.scores(task, task.items("train")[0], ["A trial."])
    except Exception as error:
        raise InputError(f"prm.encoder {settings.encoder} does not work ({error}). Choose one like BERT.") from error
    # It stays in evaluation mode: labels are drawn afresh for each case, so dropout would only slow the learning.
    optimiser = torch.optim.AdamW(scorer.encoder.parameters(), settings.scorer_learning_rate, fused=True)
    schedule = get_linear_schedule_with_warmup(optimiser, total // 20, total)
    losses = []
    for step in range(1, total + 1):
        for item in itertools.islice(stream, _CASES_A_STEP):
            if labelled := task.labelled_steps(item, rng):
                logits = scorer.logits(task.step_context(item), list(labelled))
                loss = torch.nn.functional.binary_cross_entropy_with_logits(
                    logits, logits.new_tensor([*labelled.values()])
                )
                (loss / _CASES_A_STEP).backward()
                losses.append(loss.item())
        if not torch.nn.utils.clip_grad_norm_(scorer.encoder.parameters(), 1.0).isfinite():
            raise RunError("The step scorer diverged. Start again with a lower prm.scorer_learning_rate.")
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()
        if losses and (step % 50 == 0 or step == total):
            log.info("step scorer %d/%d  loss %.3g", step, total, fmean(losses))
            losses.clear()
    scorer.encoder.save_pretrained(folder)
    scorer.tokenizer.save_pretrained(folder)

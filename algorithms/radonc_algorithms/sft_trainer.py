"""Drives TRL's SFTTrainer."""

from __future__ import annotations

import itertools
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from datasets import Dataset
from transformers import PrinterCallback, TrainerCallback
from trl import SFTConfig, SFTTrainer

from radonc_algorithms.weights import Weights
from radonc_core import InputError, Item, Model, Run, Task

if TYPE_CHECKING:
    from radonc_algorithms.sft import SFTSettings

_NO_LOSS = -100


def fine_tune(task: Task, run: Run, start: Path | None, settings: SFTSettings) -> Path:
    steps = settings.total_steps(len(task.items("train")), settings.batch_size)
    model = run.model.at(start)
    items = itertools.islice(task.stream(run.seed), steps * settings.batch_size)
    dataset = Dataset.from_list([_example(task, item, model) for item in items])
    weights = Weights(run, start)
    with tempfile.TemporaryDirectory() as unused, run.steps(steps) as log_step:
        arguments = SFTConfig(
            output_dir=unused,
            max_steps=steps,
            per_device_train_batch_size=settings.batch_size,
            learning_rate=settings.learning_rate,
            warmup_steps=int(settings.warmup_share * steps),
            max_grad_norm=settings.max_grad_norm,
            # The stream is shuffled already, in a way that spreads the groups evenly.
            train_sampling_strategy="sequential",
            max_length=None,
            bf16=model.dtype == "bfloat16",
            use_cpu=model.device == "cpu",
            activation_checkpointing=run.config.model.activation_checkpointing,
            seed=run.seed,
            logging_steps=1,
            logging_nan_inf_filter=False,
            save_strategy="no",
            report_to="none",
            disable_tqdm=True,
            dataloader_pin_memory=False,
        )
        # With several GPUs in sight, the trainer would copy the model to each and multiply the batch.
        arguments._n_gpu = min(arguments.n_gpu, 1)
        trainer = SFTTrainer(
            weights.module,
            args=arguments,
            train_dataset=dataset,
            processing_class=model.tokenizer.raw,
            callbacks=[_Reporter(run, log_step)],
        )
        trainer.remove_callback(PrinterCallback)
        trainer.train()
    return run.checkpoint(weights.save)


def _example(task: Task, item: Item, model: Model) -> dict[str, list[int]]:
    """Token ids made as at generation, with the loss on the answer and its end token alone."""
    reference = task.reference(item)
    if reference is None:
        raise InputError(f"sft needs reference completions, and {item.id} has none. Set warm_start=null.")
    prompt, answer = model.tokenizer.prompt_ids(item.prompt), model.tokenizer.completion_ids(reference)
    return {"input_ids": prompt + answer, "labels": [_NO_LOSS] * len(prompt) + answer}


class _Reporter(TrainerCallback):  # type: ignore[misc]
    def __init__(self, run: Run, log_step: Callable[[Mapping[str, float]], None]) -> None:
        self._run, self._log_step = run, log_step

    def on_log(self, args: Any, state: Any, control: Any, logs: Mapping[str, float], **_: Any) -> None:
        if "loss" in logs:
            self._log_step({name: float(logs[name]) for name in ("loss", "grad_norm")})
            control.should_training_stop |= self._run.should_stop

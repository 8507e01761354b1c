"""Runs one of TRL's trainers as a stage, with the run's metrics, checkpoints and processes."""

from __future__ import annotations

import shutil
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from transformers import PrinterCallback, TrainerCallback

from radonc_algorithms import zero
from radonc_algorithms.batched import BatchedSettings
from radonc_algorithms.weights import Weights
from radonc_core import Run, RunError, Steps


def train_with_trl(
    run: Run,
    weights: Weights,
    settings: BatchedSettings,
    total: int,
    make_config: Callable[..., Any],
    make_trainer: Callable[..., Any],
    metrics: Mapping[str, str],
) -> Path:
    """The dataset must hold each step's rows in order. `metrics` gives our name for each of TRL's to be logged."""
    with zero.fresh_accelerate(run), run.steps(total) as steps:
        arguments = make_config(**_arguments(run, settings, total))
        # With several GPUs in sight, a lone trainer would copy the model to each and multiply the batch.
        arguments._n_gpu = min(arguments.n_gpu, 1)
        if arguments.world_size != run.team.size:
            raise RunError(
                f"TRL sees {arguments.world_size} of {run.team.size} processes. Unset ACCELERATE_* variables."
            )
        reporter = _Reporter(run, steps, weights, {"loss": "loss", "grad_norm": "grad_norm", **metrics})
        trainer = make_trainer(
            model=weights.trained, args=arguments, processing_class=weights.model.tokenizer.raw, callbacks=[reporter]
        )
        reporter.engine = lambda: trainer.model_wrapped
        trainer.remove_callback(PrinterCallback)
        trainer.train(resume_from_checkpoint=steps.resume_from and str(steps.resume_from))
        folder = weights.finish()
        trainer.accelerator.free_memory()
        return folder


def _arguments(run: Run, settings: BatchedSettings, total: int) -> dict[str, Any]:
    each = settings.batch_size // run.team.size
    return {
        # The runner clears away whatever has such a name.
        "output_dir": str(run.path / "checkpoints" / f".{run.stage}-trainer.partial"),
        "max_steps": total,
        "per_device_train_batch_size": each,
        "learning_rate": settings.learning_rate,
        "warmup_steps": int(settings.warmup_share * total),
        "max_grad_norm": settings.max_grad_norm,
        "train_sampling_strategy": "sequential",
        "max_length": None,
        "bf16": run.model.dtype == "bfloat16",
        "use_cpu": run.model.device == "cpu",
        "activation_checkpointing": run.config.model.activation_checkpointing,
        "deepspeed": zero.deepspeed_config(run, settings.max_grad_norm, each) if run.config.zero else None,
        "ddp_find_unused_parameters": False,
        "seed": run.seed,
        "logging_steps": 1,
        "logging_nan_inf_filter": False,
        "save_strategy": "no",
        "report_to": "none",
        "disable_tqdm": True,
        "dataloader_pin_memory": False,
    }


class _Reporter(TrainerCallback):  # type: ignore[misc]
    engine: Callable[[], Any]

    def __init__(self, run: Run, steps: Steps, weights: Weights, metrics: Mapping[str, str]) -> None:
        self._run, self._steps, self._weights, self._metrics = run, steps, weights, metrics

    def on_train_begin(self, *_: Any, **__: Any) -> None:
        zero.check_engine(self.engine(), self._run)

    def on_log(self, args: Any, state: Any, control: Any, logs: Mapping[str, float], **_: Any) -> None:
        if "loss" in logs:
            self._steps.log({ours: float(logs[theirs]) for theirs, ours in self._metrics.items()})
            control.should_training_stop |= self._run.should_stop
            control.should_save = self._steps.checkpoint_due
            if control.should_save:
                self._weights.check_sound()

    def on_save(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        written = Path(args.output_dir, f"checkpoint-{state.global_step}")

        def move(folder: Path) -> None:
            if self._run.team.leads:
                for path in written.iterdir():
                    shutil.move(path, folder)

        self._steps.save(move)

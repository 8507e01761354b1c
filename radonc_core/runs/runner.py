"""Runs the stages in order, evaluates after each, and keeps the run folder true."""

from __future__ import annotations

import gc
import platform
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any

from radonc_core.config_layers import Overrides, load_config, to_yaml
from radonc_core.contracts.task import Item, Task
from radonc_core.errors import RunError
from radonc_core.runs.assembly import Assembly, assemble
from radonc_core.runs.context import Run
from radonc_core.runs.evaluation import Evaluation, evaluate, generate, held_out
from radonc_core.runs.folder import RUN_FORMAT
from radonc_core.runs.result import RunResult

_RECORDED_PACKAGES = ("radonc", "torch", "transformers", "trl", "peft", "accelerate")


def run(
    site: str | Sequence[str] | None = None,
    *,
    env: str | None = None,
    algo: str | None = None,
    backend: str | None = None,
    verifier: str | None = None,
    model: str | Path | None = None,
    data: str | Path | Sequence[str | Path] | None = None,
    preset: str | None = None,
    seed: int | None = None,
    out: str | Path | None = None,
    config: str | Path | None = None,
    overrides: Overrides = (),
) -> RunResult:
    """Train and evaluate, as `radonc run` does. An argument left as None comes from the config or preset."""
    flags = {
        "site": site, "env": env, "algo": algo, "backend": backend, "verifier": verifier,
        "model": model, "data": data, "seed": seed, "out": out,
    }  # fmt: skip
    parts = assemble(load_config(preset, config, overrides, flags))
    folder, manifest = parts.folder, _manifest(parts)
    folder.claim()
    folder.write("config.yaml", to_yaml(parts.config))
    folder.write_json("manifest.json", manifest)
    context = Run(parts.config, folder, parts.model, parts.backend)
    try:
        with parts.backend or nullcontext():
            result = _train_and_evaluate(parts, context)
    except BaseException as error:
        status = "failed" if isinstance(error, Exception) else "interrupted"
        # A full disk must not hide the error that stopped the run.
        with suppress(OSError):
            folder.write_json("manifest.json", manifest | {"status": status, "error": str(error), "ended": _now()})
        if type(error).__name__ in ("OutOfMemoryError", "MemoryError"):
            raise RunError(
                f"The {parts.model.device} device ran out of memory. Set model.lora_rank=16 or "
                "model.activation_checkpointing=true, lower sft.batch_size, or choose a smaller model."
            ) from error
        raise
    folder.write_json("summary.json", result.summary())
    folder.write_json("manifest.json", manifest | {"status": "finished", "ended": _now()})
    context._broadcast("radonc_finished", result=result)
    return result


def _train_and_evaluate(parts: Assembly, context: Run) -> RunResult:
    config, folder = parts.config, parts.folder
    task = parts.problem if isinstance(parts.problem, Task) else None
    items = held_out(task, config.eval) if task else []
    probe_items = task.probes() if task else {}
    evaluations: dict[str, Evaluation] = {}
    probes: dict[str, dict[str, Evaluation]] = {name: {} for name in probe_items}

    def evaluate_stage(stage: str, weights: Path | None) -> None:
        if task is None:
            return
        backend = context.backend(weights)
        evaluations[stage] = evaluate(stage, task, items, generate(stage, backend, items, config.eval))
        folder.write_lines(f"eval/{stage}.jsonl", evaluations[stage].rows())
        for name, some in probe_items.items():
            probes[name][stage] = evaluate(
                stage, task, some, generate(f"{stage} on {name}", backend, some, config.eval)
            )
            folder.write_lines(f"eval/{stage}.{name}.jsonl", probes[name][stage].rows())
        backend.release()
        context._broadcast("radonc_evaluated", evaluation=evaluations[stage])

    weights = parts.start
    if config.eval.base:
        evaluate_stage("base", None)
    if weights is not None:
        evaluate_stage("warm_start", weights)
    for stage, algorithm in parts.stages.items():
        context.stage, context.should_stop = stage, False
        weights = algorithm.train(parts.problem, context, weights)
        if parts.backend:
            parts.backend.release()
        gc.collect()  # trainers hold their weights in reference cycles
        if stage == config.algo:
            weights = weights.rename(folder.path / "model")
        evaluate_stage(stage, weights)

    for name, some in probe_items.items():
        if floor := _floor(task, some):
            probes[name]["constant"] = floor
    return RunResult(folder.path, folder.path / "model", config, evaluations, _floor(task, items), probes)


def _floor(task: Task | None, items: Sequence[Item]) -> Evaluation | None:
    answers = task.constant_answers(items) if task else None
    return evaluate("constant", task, items, answers) if task and answers else None


def _manifest(parts: Assembly) -> dict[str, Any]:
    packages = {"python": platform.python_version()}
    for package in _RECORDED_PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            packages[package] = metadata.version(package)
    manifest = {
        "format_version": RUN_FORMAT,
        "status": "running",
        "started": _now(),
        "seed": parts.config.seed,
        "stages": list(parts.stages),
        "packages": packages,
    }
    if not isinstance(parts.problem, Task):
        return manifest
    return manifest | {"device": parts.model.device, "dtype": parts.model.dtype} | parts.problem.describe()


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")

"""Turns a config into the parts of a run, and finds every fault that it can before anything slow."""

from __future__ import annotations

import logging
import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from radonc_core import registry
from radonc_core.config import PluginChoice, RunConfig
from radonc_core.contracts.algorithm import Algorithm
from radonc_core.contracts.backend import InferenceBackend, RolloutBackend
from radonc_core.contracts.environment import Environment
from radonc_core.contracts.plugin import Plugin
from radonc_core.contracts.site import Site
from radonc_core.contracts.task import Task
from radonc_core.contracts.verifier import Verifier
from radonc_core.data.loading import boundary_cohort, load_cohort
from radonc_core.errors import InputError, suggest
from radonc_core.models import Model
from radonc_core.runs.evaluation import held_out
from radonc_core.runs.folder import RunFolder
from radonc_core.scoring.task import GuidelineTask
from radonc_core.sites import create_sites

log = logging.getLogger("radonc")


@dataclass(frozen=True)
class Assembly:
    """`config` has every default filled in. `start` is a warm start that the user gave."""

    config: RunConfig
    folder: RunFolder
    problem: Task | Environment
    stages: dict[str, Algorithm[Any]]
    start: Path | None
    model: Model
    backend: InferenceBackend | None


def assemble(config: RunConfig) -> Assembly:
    if (config.site is None) == (config.env is None):
        raise InputError(f"Give --site (all, or some of {', '.join(registry.names('site'))}) or --env, and not both.")
    if os.environ.get("WORLD_SIZE", "1") != "1":
        raise InputError("radonc trains in one process, and several would each train alone. Start it directly.")
    sites = create_sites(config.site, config.sites) if config.env is None else {}
    environment = None if sites else registry.create("environment", str(config.env))
    stages, start = _stages(config)
    verifier = registry.create("verifier", config.verifier.name, config.verifier.settings)
    folder = RunFolder(config.out, f"{config.env or _short_name(sites)}-{config.algo}")
    model = Model(config.model.name, config.model.device, config.model.precision)
    resolved: dict[str, Any] = {
        "verifier": PluginChoice(name=config.verifier.name, **_settings(verifier)),
        "sites": {name: settings for name, site in sites.items() if (settings := _settings(site))},
        "algorithms": {name: _settings(algorithm) for name, algorithm in stages.items()},
    }

    environment_task = environment.task(config.data.seed) if environment else None
    kinds = {Task} if config.site else {Environment, Task} if environment_task else {Environment}
    _check_fit(config, stages, kinds)
    if environment and stages[config.algo].problem is Environment:
        return Assembly(config.model_copy(update=resolved), folder, environment, stages, start, model, None)

    name, backend = _backend(config, folder.path / "logs")
    resolved["backend"] = PluginChoice(name=name, **_settings(backend))
    if not isinstance(backend, RolloutBackend) and any(one.needs_rollouts for one in stages.values()):
        raise InputError(f"The backend {name!r} cannot take new weights, which {config.algo} needs. Choose another.")
    task = environment_task or _guideline_task(sites, verifier, config)
    if sites:
        # `all` is spelt out, so that the config means the same once more sites are installed.
        resolved["site"] = ",".join(task.describe()["guidelines"])
    for split, items in (("train", task.items("train")), (config.eval.split, held_out(task, config.eval))):
        if not items:
            raise InputError(f"The {split} split is empty. Use more cases, or change data.splits.")
    backend.check()
    _check_warm_start(model, start)
    _check_lengths(model, task, config, stages, backend)
    log.info("Model %s on %s in %s; backend %s", model.name, model.device, model.dtype, name)
    return Assembly(config.model_copy(update=resolved), folder, task, stages, start, model, backend)


def _short_name(sites: Collection[str]) -> str:
    return "-".join(sites) if len(sites) <= 3 else f"{len(sites)}-sites"


def _guideline_task(sites: Mapping[str, Site], verifier: Verifier, config: RunConfig) -> Task:
    yardsticks = {name: registry.create("verifier", name) for name in config.eval.verifiers}
    cohort = load_cohort(sites, config)
    log.info("%s", cohort.summary())
    boundary = boundary_cohort(cohort, config) if config.eval.boundary else ()
    return GuidelineTask(cohort, verifier, yardsticks, boundary=boundary, even_groups=config.data.even_groups)


def _stages(config: RunConfig) -> tuple[dict[str, Algorithm[Any]], Path | None]:
    """The algorithms to run in order, and the folder of a warm start that is given and not trained."""
    names, start = [config.algo], None
    final = registry.load("algorithm", config.algo)
    warm_start = None if config.warm_start in (None, "none", "None") else config.warm_start
    if warm_start in registry.names("algorithm"):
        if final.problem is Task and final.needs_warm_start and warm_start != config.algo:
            names.insert(0, warm_start)
    elif warm_start is not None:
        start = Path(warm_start).expanduser()
        if not start.is_dir():
            hint = suggest(warm_start, registry.names("algorithm"))
            raise InputError(f"warm_start {warm_start!r} is not a model's folder, null or an algorithm. {hint}")
    for name in config.algorithms.keys() - {*names}:
        registry.load("algorithm", name).Settings.read(config.algorithms[name], prefix=name)
    return {name: registry.create("algorithm", name, config.algorithms.get(name)) for name in names}, start


def _check_fit(config: RunConfig, stages: dict[str, Algorithm[Any]], kinds: set[Any]) -> None:
    for name, algorithm in stages.items():
        if algorithm.problem not in kinds:
            fitting = [other for other, one in registry.load_all("algorithm").items() if one.problem in kinds]
            trains = "a language model on text" if algorithm.problem is Task else "on a simulator"
            raise InputError(
                f"The algorithm {name!r} trains {trains}, which does not fit {config.site or config.env}. "
                f"Those that do: {', '.join(fitting) or 'none is installed'}."
            )


def _backend(config: RunConfig, logs: Path) -> tuple[str, InferenceBackend]:
    def create(name: str) -> InferenceBackend:
        backend: InferenceBackend = registry.create(
            "backend", name, config.backend.settings, seed=config.seed, logs=logs
        )
        return backend

    if config.backend.name != "auto":
        return config.backend.name, create(config.backend.name)
    ranks = {name: one.auto_rank for name, one in registry.load_all("backend").items() if one.auto_rank is not None}
    faults: list[str] = []
    for name in sorted(ranks, key=ranks.__getitem__):
        try:
            if (backend := create(name)).available():
                log.info("Backend auto: taking %s%s", name, f" ({'; '.join(faults)})" if faults else "")
                return name, backend
            faults.append(f"{name} is not installed")
        except InputError as error:
            faults.append(f"{name}: {error}")
    raise InputError("\n".join(["No backend can be used.", *faults]))


def _check_warm_start(model: Model, start: Path | None) -> None:
    if start is not None and model.at(start).vocab_size != model.vocab_size:
        raise InputError(f"The warm start {start} was not trained from {model.name}. Give its base with --model.")


def _check_lengths(
    model: Model, task: Task, config: RunConfig, stages: dict[str, Algorithm[Any]], backend: InferenceBackend
) -> None:
    items = [*task.items("train"), *held_out(task, config.eval)]
    longest = max(items, key=lambda item: sum(len(message["content"]) for message in item.prompt))
    tokens = len(model.tokenizer.prompt_ids(longest.prompt))
    limits = {model.name: model.context_length}
    limits["backend.context_length"] = getattr(backend.settings, "context_length", model.context_length)
    tightest = min(limits, key=limits.__getitem__)
    for section, settings in {"eval": config.eval, **{name: one.settings for name, one in stages.items()}}.items():
        new_tokens = getattr(settings, "max_new_tokens", 0)
        if tokens + new_tokens > limits[tightest]:
            raise InputError(
                f"A prompt of {tokens} tokens and {section}.max_new_tokens={new_tokens} do not fit the "
                f"{limits[tightest]} tokens of {tightest}. Shorten one of them, or make more room."
            )


def _settings(plugin: Plugin) -> dict[str, Any]:
    return dict(plugin.settings.model_dump(mode="json"))

"""What an algorithm gets from the runner."""

from __future__ import annotations

import logging
import math
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from radonc_core import registry
from radonc_core.config import RunConfig
from radonc_core.contracts.backend import InferenceBackend, RolloutBackend
from radonc_core.errors import RunError
from radonc_core.models import Model
from radonc_core.runs.folder import RunFolder
from radonc_core.runs.progress import progress

log = logging.getLogger("radonc")


class Run:
    """A run in progress: its config, model, backend, log, checkpoints and stop flag."""

    def __init__(self, config: RunConfig, folder: RunFolder, model: Model, backend: InferenceBackend | None) -> None:
        self.config, self.model = config, model
        self.stage = ""
        """The name of the algorithm that is training."""
        self.should_stop = False
        """An observer may set this to end the stage after the present step. It is still saved and evaluated."""
        self._folder, self._backend = folder, backend
        self._served: Model | None = None
        self._observers = registry.load_all("observer")
        self._metrics: list[dict[str, Any]] = []
        self._started = time.monotonic()

    @property
    def seed(self) -> int:
        return self.config.seed

    @property
    def path(self) -> Path:
        return self._folder.path

    def backend(self, weights: Path | None = None) -> InferenceBackend:
        """The backend, started on first use, serving the model in `weights` or else the base model."""
        if self._backend is None:
            raise RunError("Only a run on a text task has a backend.")
        self._served = self.model.at(weights)
        self._backend.load(self._served)
        return self._backend

    def rollout_backend(self) -> RolloutBackend:
        """The backend, started on first use, to `sync` a policy to and then `sample` from."""
        backend = self._backend if self._served else self.backend()
        if not isinstance(backend, RolloutBackend):
            raise RunError(f"{self.stage} samples rollouts, so it must declare needs_rollouts = True.")
        return backend

    @contextmanager
    def steps(self, total: int) -> Iterator[Callable[[Mapping[str, float]], None]]:
        """Shows progress, and yields the function to call with each step's metrics as it ends."""
        step = 0
        with progress(self.stage, total) as advance:

            def log_step(metrics: Mapping[str, float]) -> None:
                nonlocal step
                step += 1
                self.log(step, metrics)
                advance(1, "  ".join(f"{name} {value:.3g}" for name, value in metrics.items()))

            yield log_step

    def log(self, step: int, metrics: Mapping[str, float]) -> None:
        """Record a step's metrics. One that is not finite stops the run."""
        if broken := [name for name, value in metrics.items() if not math.isfinite(value)]:
            raise RunError(
                f"{self.stage} diverged at step {step}: {broken[0]} is {metrics[broken[0]]}. "
                f"Lower {self.stage}.learning_rate."
            )
        seconds = round(time.monotonic() - self._started, 1)
        self._metrics.append({"stage": self.stage, "step": step, "seconds": seconds, **metrics})
        self._folder.write_lines("metrics.jsonl", self._metrics)
        self._broadcast("radonc_metrics_logged", stage=self.stage, step=step, metrics=metrics)

    def checkpoint(self, save: Callable[[Path], object], name: str | None = None) -> Path:
        """Have `save` fill a new folder, named after the stage unless stated. It appears whole or not at all."""
        relative = f"checkpoints/{name or self.stage}"
        with self._folder.building(relative) as folder:
            save(folder)
        return self.path / relative

    def _broadcast(self, hook: str, **arguments: Any) -> None:
        for name, observer in self._observers.items():
            try:
                getattr(observer, hook)(run=self, **arguments)
            except Exception as error:
                log.warning("The observer %s failed in %s, and the run goes on: %r", name, hook, error)

"""The steps of one stage: where it continues from, and when it saves or stops."""

from __future__ import annotations

import json
import logging
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from radonc_core.errors import InputError
from radonc_core.runs.signals import Held, stop_as_for

if TYPE_CHECKING:
    from radonc_core.runs.context import Run
    from radonc_core.runs.folder import RunFolder

log = logging.getLogger("radonc")

_INDEX, _FORMAT = "radonc-checkpoint.json", 1


class Steps:
    """From `Run.steps`. Iterating gives the number of each step that remains, counted from 0.

    Restore from `resume_from` if there is one. After each step call `log`, and then `save` if `checkpoint_due`.
    """

    def __init__(self, run: Run, folder: RunFolder, total: int, held: Held, show: Callable[[str], None]) -> None:
        self.total, self.done = total, folder.last_saved_step(run.stage)
        self.resume_from: Path | None = folder.step_checkpoints(run.stage).get(self.done)
        self.checkpoint_due = False
        self._run, self._folder, self._held, self._show = run, folder, held, show
        self._last_saved = time.monotonic()
        self._stop_signal: int | None = None

    def __iter__(self) -> Iterator[int]:
        for step in range(self.done, self.total):
            self._stop_if_asked()
            if self._run.should_stop:
                return
            yield step

    def log(self, metrics: Mapping[str, float]) -> None:
        """End a step. A metric that is not finite stops the run."""
        self._stop_if_asked()
        self.done += 1
        run = self._run
        run.should_stop, due = run.team.share(lambda: self._record(metrics))
        # A signal may have reached only some of the processes.
        self._stop_signal = next(filter(None, run.team.gather(self._held.number)), None)
        # After the last step, the stage's own checkpoint follows at once.
        goes_on = self.done < self.total and not run.should_stop
        self.checkpoint_due = goes_on and (due or self._stop_signal is not None)

    def save(self, fill: Callable[[Path], object]) -> None:
        """Have every process `fill` a new folder with its part of what a resume needs. Older ones are dropped."""
        run, folder = self._run, self._folder
        name = f"checkpoints/{run.stage}-step-{self.done}"
        filled = run.team.share(lambda: folder.begin(name))
        fill(filled)
        run.team.gather(None)
        run.team.share(lambda: self._keep(name, filled))
        self._last_saved, self.checkpoint_due = time.monotonic(), False
        self._stop_if_asked()

    def _record(self, metrics: Mapping[str, float]) -> tuple[bool, bool]:
        self._run.log(self.done, metrics)
        self._show("  ".join(f"{name} {value:.3g}" for name, value in metrics.items()))
        policy = self._run.config.checkpoints
        by_steps = policy.every_steps is not None and self.done % policy.every_steps == 0
        minutes = (time.monotonic() - self._last_saved) / 60
        return self._run.should_stop, by_steps or (policy.every_minutes is not None and minutes >= policy.every_minutes)

    def _keep(self, name: str, filled: Path) -> None:
        (filled / _INDEX).write_text(json.dumps({"format_version": _FORMAT, "sizes": _sizes(filled)}))
        log.debug("Saved %s", self._folder.finish(name))
        self._folder.drop_step_checkpoints(self._run.stage, keep=self._run.config.checkpoints.keep)

    def _stop_if_asked(self) -> None:
        if self._stop_signal is not None and not self._run.should_stop:
            stop_as_for(self._stop_signal)


def set_aside_damaged(folder: RunFolder, stage: str) -> None:
    """A checkpoint can lose files after it is written, as in a copy. TRL would go on without its optimiser."""
    for _, path in sorted(folder.step_checkpoints(stage).items(), reverse=True):
        try:
            index = dict(json.loads((path / _INDEX).read_text()))
        except (OSError, ValueError, TypeError):
            index = {}
        if index.get("format_version", _FORMAT) != _FORMAT:
            raise InputError(f"{path} was written by a later radonc. Upgrade radonc.")
        listed, found = index.get("sizes", {_INDEX: 0}), _sizes(path)
        if not (wrong := [name for name, size in listed.items() if found.get(name) != size]):
            return
        aside = path.rename(path.with_name(f"damaged-{time.time_ns()}-{path.name}"))
        log.warning(
            "%s of %s is missing or cut. It is set aside as %s, and its steps are taken again.",
            wrong[0],
            path,
            aside.name,
        )


def _sizes(folder: Path) -> dict[str, int]:
    return {path.relative_to(folder).as_posix(): path.stat().st_size for path in folder.rglob("*") if path.is_file()}

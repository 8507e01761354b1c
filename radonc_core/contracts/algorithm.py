from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

from radonc_core.contracts.environment import Environment
from radonc_core.contracts.plugin import Plugin
from radonc_core.contracts.task import Task

if TYPE_CHECKING:
    from radonc_core.config import RunConfig
    from radonc_core.models import Model
    from radonc_core.runs.context import Run

P = TypeVar("P", Task, Environment)


class Algorithm(Plugin, ABC, Generic[P]):
    """Trains on a text `Task` or on an `Environment`. It knows nothing of sites or engines."""

    problem: ClassVar[type[Task] | type[Environment]] = Task

    needs_warm_start: ClassVar[bool] = True
    """Whether the runner first trains the warm start, for a `Task`."""

    needs_rollouts: ClassVar[bool] = False
    """Whether it uses `run.rollout_backend`."""

    plays: ClassVar[bool] = False
    """Whether it defines `agent`, so that what it trains on an `Environment` is evaluated."""

    multi_process: ClassVar[bool] = False
    """Whether `train` shares its work over `run.team`. If not, `--nproc` is refused."""

    adjustable: ClassVar[tuple[str, ...]] = ()
    """Its settings that a resume may change, as they do not bear on what is learnt."""

    @property
    def max_new_tokens(self) -> int:
        """The longest completion that it samples, which must fit the context."""
        return 0

    def check(self, problem: P, config: RunConfig, model: Model) -> None:
        """Raise now, before anything slow, if it cannot train here."""

    def outline(self, problem: P, config: RunConfig, model: Model) -> list[str]:
        """For `--dry-run`: what it would do and the memory that would take, as lines."""
        return []

    def agent(self, problem: P, model: Path) -> Callable[[Any], Any]:
        """For one that `plays`: the policy in a folder that `train` returned, from an observation to an action."""
        raise NotImplementedError

    @abstractmethod
    def train(self, problem: P, run: Run, start: Path | None) -> Path:
        """Train from the model in `start`, or else the base model. Return a `run.checkpoint` folder."""

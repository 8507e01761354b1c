from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from radonc_core.contracts.plugin import Plugin
from radonc_core.contracts.task import Task

if TYPE_CHECKING:
    import gymnasium


class Environment(Plugin, ABC):
    """A Gymnasium simulator."""

    @abstractmethod
    def make(self, **options: Any) -> gymnasium.Env[Any, Any]: ...

    def make_vec(
        self, count: int, *, autoreset_mode: Any = "NextStep", **options: Any
    ) -> gymnasium.vector.VectorEnv[Any, Any, Any]:
        from gymnasium.vector import SyncVectorEnv

        return SyncVectorEnv([partial(self.make, **options)] * count, autoreset_mode=autoreset_mode)

    def baseline(self) -> Callable[[Any], Any] | None:
        """The usual practice, from an observation to an action. A trained policy is reported beside it."""
        return None

    def task(self, seed: int) -> Task | None:
        """The same problem for a language model, if there is one."""
        return None

from __future__ import annotations

from abc import ABC, abstractmethod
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

    def make_vec(self, count: int, **options: Any) -> gymnasium.vector.VectorEnv[Any, Any, Any]:
        from gymnasium.vector import SyncVectorEnv

        return SyncVectorEnv([partial(self.make, **options)] * count)

    def task(self, seed: int) -> Task | None:
        """The same problem for a language model, if there is one."""
        return None

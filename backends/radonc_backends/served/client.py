from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

from radonc_backends.connection import Connection
from radonc_core import Rollout, Sampling

WEIGHTS_CURE = "The server must run the same architecture, and be able to read that path."
ADAPTER_CURE = "The server must have LoRA enabled for this rank. Or set backend.sync=disk, to send merged weights."


class Client(ABC):
    """An engine's HTTP API, in token ids. Requests go to `adapter` while one is loaded."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.adapter: str | None = None

    @abstractmethod
    def is_ready(self) -> bool:
        """Whether this kind of server answers, and has warmed up."""

    @abstractmethod
    def generate(self, prompt_ids: Sequence[int], sampling: Sampling, stop_ids: Sequence[int]) -> list[Rollout]:
        """Their version is the one that the server gives its whole weights."""

    @abstractmethod
    def logprobs(self, token_ids: Sequence[int]) -> list[float]:
        """The log-probability of each token after the first."""

    @abstractmethod
    def load_weights(self, folder: Path, version: int) -> None: ...

    @abstractmethod
    def load_adapter(self, name: str, folder: Path) -> None: ...

    @abstractmethod
    def unload_adapter(self, name: str) -> None: ...

    def close(self) -> None:
        self.connection.close()


def version_of(stamp: object) -> int:
    return int(str(stamp)) if str(stamp).isdecimal() else -1

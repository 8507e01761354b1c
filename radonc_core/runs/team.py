"""The processes of one run. All of them train; the leader alone samples, evaluates and writes."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any, TypeVar

from radonc_core.errors import InputError, RunError

T = TypeVar("T")

# The others wait while the leader evaluates. One that dies is noticed by the launcher, not by this.
_PATIENCE = timedelta(days=7)


def launched_processes() -> int:
    """How many processes a launcher such as torchrun has started."""
    return int(os.environ.get("WORLD_SIZE") or 1)


def launched_as_leader() -> bool:
    return launched_processes() == 1 or os.environ.get("RANK", "0") == "0"


@dataclass(frozen=True)
class Team:
    """Every process must make the same calls in the same order."""

    rank: int = 0
    size: int = 1

    @classmethod
    def _join(cls, device: str, rendezvous: Path | None = None) -> Team:
        """Meet the processes that the launcher's variables name, through a file or else through its port."""
        if rendezvous is None and not os.environ.keys() >= {"RANK", "MASTER_ADDR"}:
            raise InputError(
                "WORLD_SIZE is set without RANK and MASTER_ADDR, so the processes would each train alone. "
                "Unset it and use --nproc, or start them with torchrun."
            )
        from accelerate import PartialState

        size, rank = launched_processes(), int(os.environ.get("RANK", "0"))
        meeting = {"init_method": f"file://{rendezvous}", "rank": rank, "world_size": size} if rendezvous else {}
        if device == "cpu":
            os.environ["DS_ACCELERATOR"] = "cpu"
        # NCCL reads this once, and must agree with an engine that it may later broadcast to.
        os.environ.setdefault("NCCL_CUMEM_ENABLE", "0")
        # Unless it is told of a CPU, Accelerate takes each process for the only one.
        state = PartialState(cpu=device == "cpu", timeout=_PATIENCE, **meeting)
        if state.num_processes != size:
            raise RunError(
                f"{size} processes were started, and each would train alone on {device}. "
                "Start them with --nproc or torchrun, on cuda or cpu."
            )
        return cls(state.process_index, size)

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def gather(self, value: T) -> list[T]:
        """Each process's value, by rank. It returns once all have come this far."""
        if self.size == 1:
            return [value]
        from accelerate.utils import gather_object

        return list(gather_object([value]))

    def share(self, compute: Callable[[], T]) -> T:
        """Have the leader compute a value, and give it to all."""
        outcome: list[Any] = []
        try:
            outcome = [compute()] if self.leads else []
        except Exception:
            self.gather(outcome)
            raise
        shared: list[T] = self.gather(outcome)[0]
        if not shared:
            raise SystemExit(0)  # the leader has failed, and will say why
        return shared[0]

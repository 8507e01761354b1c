"""Starts the processes of `--nproc`, and ends them all when one fails.

Unlike torchrun's, they meet through a file and not an open port, die with their parent, and report one error.
"""

from __future__ import annotations

import logging
import os
import pickle
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from radonc_core.config_layers import Overrides
from radonc_core.errors import RunError
from radonc_core.runs.folder import RunFolder
from radonc_core.runs.signals import handling, stop_as_for

_GRACE_SECONDS = 10


@dataclass(frozen=True)
class Order:
    """What each worker is told. It leaves any error in `meeting_place`."""

    folder: Path
    overrides: Overrides
    meeting_place: Path
    log_level: int

    def error_file(self, rank: int) -> Path:
        return self.meeting_place / f"error-{rank}"


def launch(folder: Path, overrides: Overrides, count: int) -> None:
    """Carry out a claimed folder's run in `count` new processes."""
    asked: list[int] = []
    with ExitStack() as cleanup:
        place = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="radonc-")))
        order = Order(folder, overrides, place, logging.getLogger("radonc").getEffectiveLevel())
        workers = [_start(order, rank, count, cleanup) for rank in range(count)]

        def forward(number: int, _frame: object) -> None:
            asked.append(number)
            workers[0].send_signal(number)

        with handling(forward):
            _wait(workers)
        statuses = [worker.poll() for worker in workers]
        if statuses[0] == 0:
            return
        if asked and not order.error_file(0).exists():
            stop_as_for(asked[0])
        raise _first_cause(order, statuses)


def _start(order: Order, rank: int, count: int, cleanup: ExitStack) -> subprocess.Popen[bytes]:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    defaults = {"OMP_NUM_THREADS": str(max(1, cores // count))}
    if sys.platform == "linux":
        defaults |= {"GLOO_SOCKET_IFNAME": "lo", "NCCL_SOCKET_IFNAME": "lo"}
    ranks = {"RANK": rank, "LOCAL_RANK": rank, "WORLD_SIZE": count, "LOCAL_WORLD_SIZE": count}
    worker = subprocess.Popen(
        [sys.executable, "-P", "-m", "radonc_core.cli.worker"],
        env=defaults | dict(os.environ) | {name: str(value) for name, value in ranks.items()},
        stdin=subprocess.PIPE,
        # DeepSpeed talks on standard output, which is for results.
        stdout=None if order.log_level <= logging.DEBUG else subprocess.DEVNULL,
        start_new_session=True,
    )
    cleanup.enter_context(worker)
    cleanup.callback(worker.kill)
    assert worker.stdin
    pickle.dump(order, worker.stdin)
    worker.stdin.flush()
    return worker


def _wait(workers: list[subprocess.Popen[bytes]]) -> None:
    """Until the leader ends. Once another has failed, it may be waiting for that one in vain."""
    deadline = float("inf")
    while workers[0].poll() is None and time.monotonic() < deadline:
        if any(worker.poll() for worker in workers):
            deadline = min(deadline, time.monotonic() + _GRACE_SECONDS)
        time.sleep(0.1)


def _first_cause(order: Order, statuses: list[int | None]) -> Exception:
    """The others fail only because they lose touch with the first."""
    for rank, status in enumerate(statuses):
        if status is not None and status < 0:
            return RunError(
                f"Process {rank} was killed by signal {-status}, perhaps for lack of memory. "
                f"Continue with `{RunFolder(order.folder).resume_command}`."
            )
    errors = [order.error_file(rank) for rank in range(len(statuses)) if order.error_file(rank).exists()]
    if not errors:
        return RunError(f"The processes ended with statuses {statuses}. Run again with --debug to see why.")
    error: Exception = pickle.loads(min(errors, key=lambda file: file.stat().st_mtime_ns).read_bytes())
    return error

"""Holds back a request to stop until there is a moment to save."""

from __future__ import annotations

import logging
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NoReturn

log = logging.getLogger("radonc")

# Windows has no SIGHUP.
STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


@dataclass
class Held:
    number: int | None = None


@contextmanager
def handling(handler: Any) -> Iterator[None]:
    """Handle the signals that ask for a stop, but for those that are ignored, as under nohup."""
    allowed = threading.current_thread() is threading.main_thread()
    numbers = [one for one in STOP_SIGNALS if allowed and signal.getsignal(one) not in (signal.SIG_IGN, None)]
    before = {number: signal.signal(number, handler) for number in numbers}
    try:
        yield
    finally:
        for number, previous in before.items():
            signal.signal(number, previous)


@contextmanager
def holding_signals() -> Iterator[Held]:
    """A second Ctrl-C stops at once. A second SIGTERM does not, as a scheduler and a launcher may both send one."""
    held = Held()

    def hold(number: int, _frame: object) -> None:
        if held.number is None:
            held.number = number
            log.info("Stopping once this step is saved. Press Ctrl-C to stop at once.")
        elif number == signal.SIGINT:
            stop_as_for(number)

    with handling(hold):
        yield held
    if held.number is not None:
        stop_as_for(held.number)


def stop_as_for(number: int) -> NoReturn:
    """Unwind, so that engines are stopped and the manifest is written."""
    raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(128 + number)

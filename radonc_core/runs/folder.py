"""The run folder. Every file in it appears whole or not at all."""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

from radonc_core.errors import InputError

RUN_FORMAT = 1


class RunFolder:
    """A folder for one run alone. Nothing is written until `claim`."""

    def __init__(self, out: str | None, label: str) -> None:
        stamp = datetime.now().strftime("%Y%m%d-%H%M%S")
        self.path = Path(out).expanduser() if out else Path("runs", f"{label}-{stamp}".replace("/", "-"))
        stem, number = self.path.name, 1
        while self._taken():
            if out:
                raise self._refusal()
            number += 1
            self.path = self.path.with_name(f"{stem}-{number}")

    def claim(self) -> None:
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            if self._taken():
                raise FileExistsError
            # Of two runs that race for an empty folder, only one can make this.
            (self.path / "logs").mkdir()
        except FileExistsError:
            raise self._refusal() from None
        except OSError as error:
            raise InputError(f"Cannot create {self.path}: {error.strerror}. Choose another --out.") from None

    def write(self, name: str, text: str) -> None:
        target = self.path / name
        target.parent.mkdir(exist_ok=True)
        partial = target.with_name(f".{target.name}.partial")
        with partial.open("w", encoding="utf-8") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)

    def write_json(self, name: str, value: Mapping[str, Any]) -> None:
        self.write(name, json.dumps(value, indent=2, allow_nan=False) + "\n")

    def write_lines(self, name: str, rows: Iterable[Mapping[str, Any]]) -> None:
        self.write(name, "".join(json.dumps(row, allow_nan=False) + "\n" for row in rows))

    @contextmanager
    def building(self, name: str) -> Iterator[Path]:
        """A folder to fill, which gets its name only if the block ends well."""
        target = self.path / name
        partial = target.with_name(f".{target.name}.partial")
        partial.mkdir(parents=True)
        try:
            yield partial
            partial.rename(target)
        finally:
            shutil.rmtree(partial, ignore_errors=True)

    def _taken(self) -> bool:
        return self.path.exists() and (not self.path.is_dir() or any(self.path.iterdir()))

    def _refusal(self) -> InputError:
        return InputError(f"{self.path} already exists, and a run never overwrites. Choose another --out.")

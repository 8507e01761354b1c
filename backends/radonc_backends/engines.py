"""An engine's own Python environment in the user's cache. Its pins clash with the trainer's."""

from __future__ import annotations

import json
import logging
import os
import shutil
import subprocess
import sys
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, TypeAlias

from radonc_core import InputError, RunError, cache_folder

Device: TypeAlias = Literal["cpu", "cuda"]

log = logging.getLogger("radonc")


class Engine(ABC):
    name: str
    version: str

    @property
    def folder(self) -> Path:
        return cache_folder() / "engines" / f"{self.name}-{self.version}"

    @property
    def python(self) -> Path:
        return self.folder / "bin" / "python"

    @property
    def device(self) -> Device | None:
        """What the engine is installed for, or None if it is not."""
        try:
            device: Device = json.loads(self._marker.read_text())["device"]
        except (OSError, ValueError, KeyError):
            return None
        return device if self.python.exists() else None

    def install(self, device: Device | None = None, *, force: bool = False) -> None:
        """Build the environment, for a GPU if there is one, unless it is there already."""
        from filelock import FileLock

        if sys.platform != "linux":
            raise InputError(f"{self.name} runs on Linux only. Use --backend hf, or attach with backend.url.")
        self.folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{self.folder}.lock"):
            if self.device and device in (None, self.device) and not force:
                return
            device = device or ("cuda" if _has_gpu() else "cpu")
            log.info(
                "Installing %s %s for %s into %s. This takes minutes.", self.name, self.version, device, self.folder
            )
            self._log.unlink(missing_ok=True)
            shutil.rmtree(self.folder, ignore_errors=True)
            self._call([sys.executable, "-m", "venv", str(self.folder)], "create the environment")
            self._fill(device)
            # Written last, so that an installation that broke off does not count.
            self._marker.write_text(json.dumps({"format_version": 1, "device": device}))

    @abstractmethod
    def _fill(self, device: Device) -> None:
        """Install the packages, and check that they import."""

    def _pip(self, *arguments: str) -> None:
        self._call([str(self.python), "-m", "pip", "install", *arguments], "install its packages")

    def _call(self, command: Sequence[str], purpose: str) -> None:
        with self._log.open("a") as output:
            status = subprocess.call(command, env=isolated_environment(), stdout=output, stderr=subprocess.STDOUT)
        if status:
            last = [line for line in self._log.read_text(errors="replace").splitlines() if line.strip()][-1:]
            raise RunError(
                f"Installing {self.name} failed to {purpose}: {''.join(last)}\nSee {self._log}. "
                "Check the network and the free disk space, then run the command again."
            )

    @property
    def _marker(self) -> Path:
        return self.folder / "radonc-engine.json"

    @property
    def _log(self) -> Path:
        return Path(f"{self.folder}.log")


def isolated_environment() -> dict[str, str]:
    """This process's variables, less those that would leak its packages in, or make every start recompile."""
    dropped = ("PYTHONPATH", "PYTHONHOME", "PYTHONDONTWRITEBYTECODE", "PIP_CONSTRAINT")
    return {name: value for name, value in os.environ.items() if name not in dropped}


def _has_gpu() -> bool:
    tool = shutil.which("nvidia-smi")
    return tool is not None and b"GPU" in subprocess.run([tool, "-L"], capture_output=True).stdout

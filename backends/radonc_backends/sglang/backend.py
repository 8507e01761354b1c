"""Generation by an SGLang server: one that radonc starts, watches and stops, or the user's own."""

from __future__ import annotations

import logging
import shutil
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

from pydantic import Field, HttpUrl

from radonc_backends.limits import check_prompts
from radonc_backends.process import LOOPBACK, ServerProcess, free_port
from radonc_backends.proof import WeightProof, probe_ids, score_on_disk
from radonc_backends.sglang.client import SGLangClient
from radonc_backends.sglang.engine import SGLangEngine
from radonc_core import InputError, Model, PluginSettings, Policy, Rollout, RolloutBackend, RunError, Sampling

log = logging.getLogger("radonc")


class SGLangSettings(PluginSettings):
    url: HttpUrl | None = None
    port: int | None = Field(None, ge=1, le=65535)
    sync_dir: str | None = None
    context_length: int = Field(4096, ge=256)
    gpu_memory_share: float = Field(0.3, gt=0, lt=1)
    start_timeout: float = Field(900, gt=0)
    timeout: float = Field(1800, gt=0)
    extra_args: tuple[str, ...] = ()


class SGLang(RolloutBackend):
    Settings = SGLangSettings
    settings: SGLangSettings
    requires = ("torch", "transformers")
    extra = "train"
    auto_rank = 10

    def __init__(self, settings: PluginSettings | None = None, *, seed: int = 0, logs: Path | None = None) -> None:
        super().__init__(settings, seed=seed, logs=logs)
        self._engine, self._proof, self._cleanup = SGLangEngine(), WeightProof(), ExitStack()
        self._server: ServerProcess | None = None
        self._connection: SGLangClient | None = None

    def available(self) -> bool:
        return self.settings.url is not None or self._engine.device is not None

    def check(self) -> None:
        if self.settings.sync_dir and not Path(self.settings.sync_dir).expanduser().is_dir():
            raise InputError(f"backend.sync_dir {self.settings.sync_dir} is not a folder. Create it.")
        if self.settings.url is not None:
            with ExitStack() as cleanup:
                if not self._connect(str(self.settings.url), cleanup).is_ready():
                    raise InputError(
                        f"No SGLang server is ready at {self.settings.url}. Start it, or leave backend.url out "
                        "to have radonc start its own."
                    )
        elif self._engine.device is None:
            raise InputError("SGLang is not installed. Run `radonc engine install sglang`, or use --backend hf.")
        else:
            free_port(self.settings.port)

    def load(self, model: Model) -> None:
        super().load(model)
        # First, as it also hands cached GPU memory back, and the server sizes itself by what is free.
        expected = score_on_disk(model, probe_ids(model))
        if self._connection is None:
            self.check()
            url = str(self.settings.url or self._start_server())
            self._connection = self._connect(url, self._cleanup)
            self._wait_until_ready()
        self._send(model.folder, 0, expected)

    def sync(self, policy: Policy, version: int) -> None:
        folder = Path(tempfile.mkdtemp(prefix=f"weights-{version}-", dir=self._scratch))
        try:
            policy.export(folder)
            self._send(folder, version, policy.logprobs(probe_ids(self.model)))
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def sample(self, prompt_ids: Sequence[Sequence[int]], sampling: Sampling) -> list[list[Rollout]]:
        check_prompts(prompt_ids, sampling, self.model.vocab_size, self._context_length)
        if not prompt_ids:
            return []
        rollouts = self._client.generate(prompt_ids, sampling, self.model.tokenizer.stop_ids)
        return [rollouts[first : first + sampling.n] for first in range(0, len(rollouts), sampling.n)]

    def close(self) -> None:
        self._cleanup.close()
        self._server = self._connection = None
        self.__dict__.pop("_scratch", None)

    @property
    def _client(self) -> SGLangClient:
        if self._connection is None:
            raise RunError("The backend is closed. Call load() to start it.")
        return self._connection

    @property
    def _context_length(self) -> int:
        return min(self.settings.context_length, self.model.context_length)

    @cached_property
    def _scratch(self) -> Path:
        """Weights on their way to the engine. By default in the run folder, which has room for a model."""
        parent = Path(self.settings.sync_dir).expanduser() if self.settings.sync_dir else self.logs
        return Path(self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix=".sglang-", dir=parent))).absolute()

    def _send(self, folder: Path, version: int, expected: Sequence[float]) -> None:
        self._client.update_weights(folder, version)
        scores = self._client.logprobs(probe_ids(self.model))
        gap = self._proof.check(expected, scores, dtype=self.model.dtype, version=version)
        log.debug("SGLang holds version %d, with a gap of %.2g a token", version, gap)

    def _connect(self, url: str, cleanup: ExitStack) -> SGLangClient:
        client = SGLangClient(url, self.settings.timeout, self._explain_silence)
        cleanup.callback(client.close)
        return client

    def _start_server(self) -> str:
        port = free_port(self.settings.port)
        command = self._engine.command(
            self.model.folder,
            port,
            dtype=self.model.dtype,
            context_length=self._context_length,
            seed=self.seed,
            memory_share=self.settings.gpu_memory_share,
        )
        log_file = (self.logs or self._scratch) / "sglang.log"
        log.info("Starting SGLang on port %d; its log is %s", port, log_file)
        # Not in the run folder: torch takes this path as a URL, and does not decode a space or a # in it.
        meeting_place = Path(self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="radonc-")))
        environment = self._engine.environment(meeting_place / "rendezvous")
        self._server = ServerProcess([*command, *self.settings.extra_args], environment, log_file)
        self._cleanup.callback(self._server.stop)
        return f"http://{LOOPBACK}:{port}"

    def _wait_until_ready(self) -> None:
        deadline = time.monotonic() + self.settings.start_timeout
        while self._server and not self._client.is_ready():
            if self._server.ends_within(0.5):
                raise RunError(f"SGLang did not start. {self._explain_silence()}")
            if time.monotonic() > deadline:
                raise RunError(f"SGLang is not ready in time. Raise backend.start_timeout. {self._server.last_words()}")

    def _explain_silence(self) -> str:
        if self._server is None:
            return "Check that the server is still running."
        state = "The engine has died" if self._server.ends_within(5) else "The engine's process is still there"
        return f"{state}. Mend what its log names, or use --backend hf. {self._server.last_words()}"

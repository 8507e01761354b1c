"""Any server with OpenAI's chat API, to evaluate a model that is too large to train."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import Any

from pydantic import Field

from radonc_backends.connection import Connection, ConnectionSettings, Unreachable
from radonc_core import InferenceBackend, InputError, Model, RunError, Sampling, hookimpl

_CURE = "Check --model, and that backend.url ends as the API's does, often in /v1. backend.body changes the request."


class OpenAISettings(ConnectionSettings):
    key_variable: str | None = "OPENAI_API_KEY"
    concurrency: int = Field(8, ge=1, le=1024)
    timeout: float = Field(600, gt=0, le=86_400)
    retries: int = Field(6, ge=0, le=100)
    body: dict[str, Any] = Field(default_factory=dict)


class OpenAI(InferenceBackend):
    Settings = OpenAISettings
    settings: OpenAISettings
    serves_local_models = False

    _name = ""

    def check(self) -> None:
        self.settings.refuse_secrets()
        if self.settings.url is None:
            raise InputError("Give the API's address, as in backend.url=http://127.0.0.1:8000/v1.")

    def load(self, model: Model) -> None:
        self.check()
        self._name = model.name

    def chat(self, prompts: Sequence[Sequence[Mapping[str, str]]], sampling: Sampling) -> list[list[str]]:
        local = self.settings.url is not None and self.settings.url.host in ("localhost", "127.0.0.1", "[::1]")
        with closing(Connection("The server", str(self.settings.url), self.settings, by_proxy=not local)) as connection:

            def complete(prompt: Sequence[Mapping[str, str]]) -> str:
                response = connection.send("chat/completions", self._request(prompt, sampling), cure=_CURE)
                return connection.read(response, _text)

            try:
                # One request a sample, as many servers refuse or ignore `n`.
                texts = connection.each(complete, [prompt for prompt in prompts for _ in range(sampling.n)])
            except Unreachable as error:
                raise RunError(f"{error} Check backend.url, or raise backend.retries.") from None
        return [texts[first : first + sampling.n] for first in range(0, len(texts), sampling.n)]

    def _request(self, prompt: Sequence[Mapping[str, str]], sampling: Sampling) -> dict[str, Any]:
        request = {
            "model": self._name,
            "messages": [dict(message) for message in prompt],
            "temperature": sampling.temperature,
            "max_tokens": sampling.max_new_tokens,
        }
        return {key: value for key, value in (request | self.settings.body).items() if value is not None}


def _text(reply: Any) -> str:
    """A refusal, or a model that spent its tokens on thinking, has no content."""
    content = reply["choices"][0]["message"].get("content") or ""
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)


@hookimpl
def radonc_backend() -> type[InferenceBackend]:
    return OpenAI

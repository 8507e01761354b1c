"""SGLang's native HTTP API, in token ids."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import httpx

from radonc_core import Rollout, RunError, Sampling


class SGLangClient:
    """`explain_silence` says what to do when the server stops answering."""

    def __init__(self, url: str, timeout: float, explain_silence: Callable[[], str]) -> None:
        self.url, self._explain_silence = url, explain_silence
        # A proxy has no business between trainer and engine. Nor is a connection kept for the server to
        # close during a long training step.
        self._http = httpx.Client(
            base_url=url,
            timeout=httpx.Timeout(timeout, connect=10),
            limits=httpx.Limits(max_keepalive_connections=0),
            trust_env=False,
        )

    def is_ready(self) -> bool:
        """Whether an SGLang server answers here and has warmed up."""
        try:
            info = self._http.get("/model_info", timeout=10)
            return (
                info.is_success and "weight_version" in info.json() and self._http.get("/health", timeout=60).is_success
            )
        except (httpx.HTTPError, ValueError, TypeError):
            return False

    def generate(self, prompts: Sequence[Sequence[int]], sampling: Sampling, stop_ids: Sequence[int]) -> list[Rollout]:
        """`sampling.n` rollouts for each prompt in turn."""
        # Everything is stated, or the server would take it from the model's generation config.
        parameters = {
            "n": sampling.n,
            "temperature": sampling.temperature,
            "top_p": 1.0,
            "top_k": -1,
            "min_p": 0.0,
            "repetition_penalty": 1.0,
            "max_new_tokens": sampling.max_new_tokens,
            "stop_token_ids": list(stop_ids),
        }
        request = {"input_ids": [list(ids) for ids in prompts], "sampling_params": parameters, "return_logprob": True}
        return [_rollout(reply["meta_info"]) for reply in self._post("/generate", request)]

    def logprobs(self, token_ids: Sequence[int]) -> list[float]:
        """The log-probability of each token after the first."""
        request = {
            "input_ids": list(token_ids),
            "sampling_params": {"max_new_tokens": 0, "temperature": 1.0},
            "return_logprob": True,
            "logprob_start_len": 0,
        }
        scored = self._post("/generate", request)["meta_info"]["input_token_logprobs"][1:]
        return [float("nan") if entry[0] is None else entry[0] for entry in scored]

    def update_weights(self, folder: Path, version: int) -> None:
        request = {"model_path": str(folder), "weight_version": str(version), "flush_cache": True}
        reply = self._post("/update_weights_from_disk", request, _WEIGHTS_CURE)
        if not reply.get("success"):
            raise RunError(f"SGLang refused the weights in {folder}: {reply.get('message')} {_WEIGHTS_CURE}")

    def close(self) -> None:
        self._http.close()

    def _post(self, route: str, request: dict[str, Any], cure: str = "See the server's log.") -> Any:
        try:
            response = self._http.post(route, json=request)
        except httpx.ReadTimeout:
            raise RunError(f"SGLang at {self.url} took too long over {route}. Raise backend.timeout.") from None
        except httpx.HTTPError as error:
            raise RunError(f"SGLang at {self.url} stopped answering ({error}). {self._explain_silence()}") from None
        if not response.is_success:
            raise RunError(f"SGLang refused {route} with status {response.status_code}: {response.text[:500]} {cure}")
        return response.json()


_WEIGHTS_CURE = "The server must run the same architecture, and be able to read that path."


def _rollout(meta: dict[str, Any]) -> Rollout:
    finish = meta["finish_reason"]
    if finish["type"] not in ("stop", "length"):
        raise RunError(f"SGLang gave up on a sample: {finish.get('message', finish)}. See the server's log.")
    logprobs = [entry[0] for entry in meta["output_token_logprobs"]]
    token_ids = [entry[1] for entry in meta["output_token_logprobs"]]
    version = str(meta.get("weight_version"))
    return Rollout(
        token_ids,
        logprobs,
        [True] * len(token_ids),
        finished=finish["type"] == "stop",
        version=int(version) if version.isdigit() else -1,
    )

from __future__ import annotations

from radonc_backends.served.backend import ServedBackend
from radonc_backends.served.client import Client
from radonc_backends.sglang.client import SGLangClient
from radonc_backends.sglang.engine import SGLangEngine
from radonc_core import InputError, Model, Policy


class SGLang(ServedBackend):
    auto_rank = 10
    engine = SGLangEngine()
    client_type = SGLangClient

    def check(self) -> None:
        super().check()
        url = self.settings.url
        if self.settings.sync == "broadcast" and url and url.host not in ("localhost", "127.0.0.1"):
            raise InputError("backend.sync=broadcast reaches a server on this machine only. Set backend.sync=disk.")

    def load(self, model: Model) -> None:
        settings = self.settings
        shares_a_gpu = model.device == "cuda" and not settings.url and 0 in (settings.gpus or [0])
        if settings.sync == "broadcast" and shares_a_gpu:
            raise InputError(
                "NCCL cannot broadcast within one GPU. Set backend.gpus to others than 0, or backend.sync=disk."
            )
        super().load(model)

    def _send_whole(self, client: Client, policy: Policy, version: int) -> None:
        if self.settings.sync == "broadcast" and isinstance(client, SGLangClient):
            client.broadcaster(self.model.device, self.settings).send(policy.tensors(), version)
        else:
            super()._send_whole(client, policy, version)

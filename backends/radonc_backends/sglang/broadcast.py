"""Weights straight from the trainer's memory to SGLang's, by NCCL or gloo."""

from __future__ import annotations

import socket
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from datetime import timedelta
from functools import partial
from multiprocessing.pool import ThreadPool
from typing import TYPE_CHECKING, Any

import torch

from radonc_backends.connection import Unreachable
from radonc_backends.served.process import LOOPBACK
from radonc_backends.served.settings import ServerSettings
from radonc_core import RunError

if TYPE_CHECKING:
    from radonc_backends.sglang.client import SGLangClient

dist: Any = torch.distributed  # its type stubs leave out the classes that are compiled

# The server holds all the tensors of one request beside its model.
_BYTES_A_REQUEST = 2**30
_CURE = "Check backend.tensor_parallel, or set backend.sync=disk."


class Broadcaster:
    """Rank 0 of a group with the server's ranks. It is made apart from torch's own, which is the trainers'."""

    def __init__(self, client: SGLangClient, device: str, settings: ServerSettings) -> None:
        self._client, self._device, self._name = client, device, f"radonc-{uuid.uuid4().hex[:8]}"
        size, timeout = 1 + settings.ranks, timedelta(seconds=settings.timeout)
        listener = socket.create_server((LOOPBACK, 0))
        port = listener.getsockname()[1]
        store: Any = dist.TCPStore(
            LOOPBACK,
            port,
            size,
            is_master=True,
            timeout=timeout,
            wait_for_workers=False,
            master_listen_fd=listener.detach(),
        )
        # The prefixes that torch gives the server's side.
        for prefix in (self._name, f"{self._name}/", f"{device}/"):
            store = dist.PrefixStore(prefix, store)
        request = {"master_address": LOOPBACK, "master_port": port, "rank_offset": 1, "world_size": size}
        request |= {"backend": "nccl" if device == "cuda" else "gloo"}
        self._group = self._while("/init_weights_update_group", request, partial(_join, store, size, device, timeout))

    def send(self, tensors: Mapping[str, torch.Tensor], version: int) -> None:
        self._client.order("/begin_weight_update", {}, "to begin an update", _CURE)
        for bucket in _buckets(tensors):
            request = {
                "names": list(bucket),
                "dtypes": [str(tensor.dtype).removeprefix("torch.") for tensor in bucket.values()],
                "shapes": [list(tensor.shape) for tensor in bucket.values()],
                "weight_version": str(version),
            }
            self._while("/update_weights_from_distributed", request, partial(self._broadcast, bucket))
        self._client.order("/end_weight_update", {}, "to end an update", _CURE)

    def close(self) -> None:
        with suppress(RunError):
            self._client.order("/destroy_weights_update_group", {"group_name": self._name}, "to leave the group")
        self._group.shutdown()

    def _broadcast(self, bucket: Mapping[str, torch.Tensor]) -> None:
        for tensor in bucket.values():
            self._group.broadcast(tensor.to(self._device).contiguous(), 0).wait()

    def _while(self, route: str, request: dict[str, Any], our_part: Callable[[], Any]) -> Any:
        """The server answers only once we have done our part, and if it fails, ours would wait for nothing."""
        order = partial(self._client.order, route, request | {"group_name": self._name}, "a broadcast", _CURE)
        with ThreadPool(1) as pool:
            ours = pool.apply_async(our_part)
            order()
            try:
                return ours.get()
            except RuntimeError as error:
                raise Unreachable(f"The broadcast to SGLang broke off ({error}).") from None


def _join(store: Any, size: int, device: str, timeout: timedelta) -> Any:
    if device == "cuda":
        return dist.ProcessGroupNCCL(store, 0, size, timeout)
    options = dist.ProcessGroupGloo._Options()
    options._devices, options._timeout = [dist.ProcessGroupGloo.create_device(hostname=LOOPBACK)], timeout
    return dist.ProcessGroupGloo(store, 0, size, options)


def _buckets(tensors: Mapping[str, torch.Tensor]) -> Iterator[dict[str, torch.Tensor]]:
    bucket: dict[str, torch.Tensor] = {}
    for name, tensor in tensors.items():
        if bucket and tensor.nbytes + sum(one.nbytes for one in bucket.values()) > _BYTES_A_REQUEST:
            yield bucket
            bucket = {}
        bucket[name] = tensor
    yield bucket

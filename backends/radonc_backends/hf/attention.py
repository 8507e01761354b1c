"""Attention and a cache for decoding that copy nothing at each token.

The stock ones copy the whole cache twice a token: to grow it, and to repeat it for each query head. On a CPU
that costs more than the model's matrix products do.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.cache_utils import Cache, DynamicLayer
from transformers.masking_utils import eager_mask

_NAME = "radonc_grouped"


class _RoomyLayer(DynamicLayer):  # type: ignore[misc]
    """One layer's keys and values, as views of buffers with room for the whole completion."""

    keys: torch.Tensor
    values: torch.Tensor

    def __init__(self, capacity: int) -> None:
        super().__init__()
        self._capacity = capacity
        self._buffers: list[torch.Tensor] = []

    def update(self, keys: torch.Tensor, values: torch.Tensor, *_: Any, **__: Any) -> tuple[torch.Tensor, torch.Tensor]:
        start = self.get_seq_length()
        if not self._buffers:
            self._allocate(len(values), like=values)
        end = start + keys.shape[2]
        for buffer, new in zip(self._buffers, (keys, values), strict=True):
            buffer[:, :, start:end] = new
        self.keys, self.values = (buffer[:, :, :end] for buffer in self._buffers)
        return self.keys, self.values

    def reorder_cache(self, rows: torch.Tensor) -> None:
        keys, values = self.keys[rows], self.values[rows]
        self._buffers, self.is_initialized = [], False
        self.update(keys, values)

    def _allocate(self, rows: int, like: torch.Tensor) -> None:
        self._buffers = [like.new_empty(rows, like.shape[1], self._capacity, like.shape[3]) for _ in range(2)]
        self.is_initialized = True


def _grouped_attention(
    _layer: Any,
    query: torch.Tensor,
    keys: torch.Tensor,
    values: torch.Tensor,
    mask: torch.Tensor,
    scaling: float,
    **_: Any,
) -> tuple[torch.Tensor, None]:
    """The query heads that share a key head are treated as one head with more queries."""
    rows, heads, length, size = query.shape
    shared = heads // keys.shape[1]
    stacked = query.to(values.dtype).reshape(rows, -1, shared * length, size)
    # The lowest float32 would round to minus infinity, and a padding token that sees nothing would give NaN.
    mask = mask.clamp(min=torch.finfo(values.dtype).min).to(values.dtype).repeat(1, 1, shared, 1)
    output = torch.nn.functional.scaled_dot_product_attention(stacked, keys, values, mask, scale=scaling)
    return output.reshape(rows, heads, length, size).transpose(1, 2), None


@contextmanager
def fast_decoding(module: Any, capacity: int) -> Iterator[Any]:
    """Switch a model with plain attention over, and yield an empty cache for `capacity` tokens a row."""
    AttentionInterface.register(_NAME, _grouped_attention)
    AttentionMaskInterface.register(_NAME, eager_mask)
    config = module.config
    before, config._attn_implementation = config._attn_implementation, _NAME
    try:
        yield Cache(layers=[_RoomyLayer(capacity) for _ in range(config.num_hidden_layers)])
    finally:
        config._attn_implementation = before

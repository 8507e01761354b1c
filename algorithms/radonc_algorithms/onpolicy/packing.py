"""Lays samples out for a forward pass.

Samples share most of their tokens: the instructions, the chart and often the start of the answer. Laid out
as a prefix tree, in one row with a mask that lets a token see only its ancestors, each is computed once.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import torch


@dataclass(frozen=True)
class Sample:
    prompt_ids: Sequence[int]
    token_ids: Sequence[int]
    loss_mask: Sequence[bool]
    advantage: float = 0.0


@dataclass
class Pack:
    """A prefix tree of tokens. For each token with a loss: the node that predicts it, its id and its advantage."""

    tokens: list[int] = field(default_factory=list)
    parents: list[int] = field(default_factory=list)
    positions: list[int] = field(default_factory=list)
    sources: list[int] = field(default_factory=list)
    targets: list[int] = field(default_factory=list)
    advantages: list[float] = field(default_factory=list)
    _children: dict[tuple[int, int], int] = field(default_factory=dict)

    def add(self, sample: Sample) -> None:
        sequence = [*sample.prompt_ids, *sample.token_ids]
        has_loss = [*(False for _ in sample.prompt_ids), *sample.loss_mask]
        node = -1
        for position, token in enumerate(sequence[:-1]):
            if (node, token) not in self._children:
                self._children[node, token] = len(self.tokens)
                self.tokens.append(token)
                self.parents.append(node)
                self.positions.append(position)
            node = self._children[node, token]
            if has_loss[position + 1]:
                self.sources.append(node)
                self.targets.append(sequence[position + 1])
                self.advantages.append(sample.advantage)

    def growth(self, sample: Sample) -> int:
        """How many nodes the sample would add."""
        sequence, node = [*sample.prompt_ids, *sample.token_ids][:-1], -1
        for position, token in enumerate(sequence):
            if (node, token) not in self._children:
                return len(sequence) - position
            node = self._children[node, token]
        return 0

    def inputs(self, device: torch.device, dtype: torch.dtype) -> dict[str, torch.Tensor]:
        inputs = {"input_ids": torch.tensor([self.tokens], device=device)}
        if self.positions[-1] == len(self.tokens) - 1:
            return inputs  # one plain sequence, which any architecture takes
        sees = torch.eye(len(self.tokens), dtype=torch.bool)
        for node, parent in enumerate(self.parents):
            if parent >= 0:
                sees[node] |= sees[parent]
        mask = torch.zeros(sees.shape, dtype=dtype).masked_fill(~sees, torch.finfo(dtype).min)
        positions = torch.tensor([self.positions], device=device)
        return inputs | {"position_ids": positions, "attention_mask": mask[None, None].to(device)}


def packs(samples: Sequence[Sample], most_tokens: int) -> Iterator[Pack]:
    """Trees of at most `most_tokens` nodes, or of one sequence where that is longer. 0 shares nothing new."""
    pack = Pack()
    for sample in sorted(samples, key=lambda one: (list(one.prompt_ids), list(one.token_ids))):
        growth = pack.growth(sample)
        if pack.tokens and growth and len(pack.tokens) + growth > most_tokens:
            yield pack
            pack = Pack()
        pack.add(sample)
    if pack.tokens:
        yield pack

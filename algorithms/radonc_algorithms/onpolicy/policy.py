"""The policy under training, its frozen starting point, and the gradient of the loss."""

from __future__ import annotations

import copy
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch

from radonc_algorithms.onpolicy.algorithm import OnPolicySettings
from radonc_algorithms.onpolicy.packing import Pack, Sample, packs
from radonc_algorithms.weights import Weights
from radonc_core import Run


class Loss(NamedTuple):
    loss: float
    kl: float


class TrainedPolicy(Weights):
    """Implements `radonc_core.Policy`."""

    def __init__(self, run: Run, start: Path | None) -> None:
        super().__init__(run, start)
        # Dropout would make the policy that is scored differ from the one that sampled.
        for layer in self.module.modules():
            if isinstance(layer, torch.nn.Dropout):
                layer.p = 0.0
            elif isinstance(getattr(layer, "attention_dropout", None), float):
                layer.attention_dropout = 0.0
        # A new adapter changes nothing, so with it switched off the model is its own reference.
        self._reference = None if self.lora_rank else self._frozen_copy()
        if run.config.model.activation_checkpointing:
            self.base.activation_checkpointing_enable({"use_reentrant": False})
        if not self.model.plain_attention:
            logging.getLogger("radonc").info("This architecture is trained one sample at a time, which is slower.")

    @torch.no_grad()
    def logprobs(self, token_ids: Sequence[int]) -> list[float]:
        pack = Pack()
        pack.add(Sample(token_ids[:1], token_ids[1:], [True] * (len(token_ids) - 1)))
        return self._logprobs(self.module, pack, temperature=1).tolist()

    def backward(self, samples: Sequence[Sample], settings: OnPolicySettings) -> Loss:
        """Accumulate the gradient of the loss, a mean over all the samples' tokens."""
        self.module.train()
        tokens = sum(sum(sample.loss_mask) for sample in samples)
        total_loss = total_kl = 0.0
        for pack in packs(samples, settings.tokens_per_pass if self.model.plain_attention else 0):
            reference = self._reference_logprobs(pack, settings.temperature)
            logprobs = self._logprobs(self.module, pack, settings.temperature)
            # Each batch is used once, so the ratio is 1 and needs no clipping. It carries the gradient.
            ratio = torch.exp(logprobs - logprobs.detach())
            kl = torch.exp(reference - logprobs) - (reference - logprobs) - 1
            advantages = torch.tensor(pack.advantages, device=self.device)
            loss = (ratio * (settings.kl_weight * kl - advantages)).sum() / tokens
            loss.backward()
            total_loss += loss.item()
            total_kl += kl.sum().item() / tokens
        self.module.eval()
        return Loss(total_loss, total_kl)

    @torch.no_grad()
    def _reference_logprobs(self, pack: Pack, temperature: float) -> torch.Tensor:
        if self._reference is not None:
            return self._logprobs(self._reference, pack, temperature)
        with self.module.disable_adapter():
            return self._logprobs(self.module, pack, temperature)

    def _logprobs(self, module: Any, pack: Pack, temperature: float) -> torch.Tensor:
        # Only nodes that predict a token with a loss are projected to the vocabulary.
        nodes, rows = torch.tensor(pack.sources, device=self.device).unique(return_inverse=True)
        with self.autocast():
            logits = module(**pack.inputs(self.device, self.dtype), logits_to_keep=nodes, use_cache=False).logits[0]
        scaled: torch.Tensor = logits.float() / temperature
        return scaled[rows, torch.tensor(pack.targets, device=self.device)] - scaled.logsumexp(-1)[rows]

    def _frozen_copy(self) -> Any:
        """Linear layers are stored as autocast would cast them: half the memory, and the same numbers."""
        reference = copy.deepcopy(self.base).requires_grad_(False).eval()
        for layer in reference.modules():
            if isinstance(layer, torch.nn.Linear) and layer is not reference.get_output_embeddings():
                layer.to(self.dtype)
        return reference

"""A policy in plain transformers and PEFT, whose own scores are what a backend is held to."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, get_peft_model

from radonc_core import Model


class PlainPolicy:
    def __init__(self, model: Model, *, adapter: bool = False) -> None:
        self.module: Any = model.load()
        self.adapter_base = model if adapter else None
        if adapter:
            self.module = get_peft_model(self.module, LoraConfig(r=model.lora_rank, target_modules="all-linear"))

    @torch.no_grad()
    def nudge(self) -> None:
        """Change everything that is trained, as a large step would."""
        for parameter in self.module.parameters():
            if parameter.requires_grad:
                parameter += 0.03 * torch.randn_like(parameter)

    def tensors(self) -> dict[str, torch.Tensor]:
        return dict(self._merged().state_dict())

    def export(self, folder: Path) -> None:
        self._merged().save_pretrained(folder)

    def export_adapter(self, folder: Path) -> None:
        self.module.save_pretrained(folder)

    @torch.no_grad()
    def logprobs(self, token_ids: Sequence[int], temperature: float = 1.0) -> list[float]:
        ids = torch.tensor([token_ids], device=self.module.device)
        logprobs = (self.module(ids).logits[0, :-1].float() / temperature).log_softmax(-1)
        scores: list[float] = logprobs.gather(-1, ids[0, 1:, None])[:, 0].tolist()
        return scores

    def _merged(self) -> Any:
        return copy.deepcopy(self.module).merge_and_unload() if self.adapter_base else self.module

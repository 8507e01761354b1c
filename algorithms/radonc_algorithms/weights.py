"""The weights under training, whole or as a LoRA adapter, and how they are saved."""

from __future__ import annotations

import copy
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, get_peft_model
from peft.tuners.lora import LoraLayer
from transformers import set_seed

from radonc_core import Run


class Weights:
    """A trainable model. What is trained stays in float32, and products are taken in the model's dtype."""

    def __init__(self, run: Run, start: Path | None) -> None:
        set_seed(run.seed)
        self.model = run.model.at(start)
        self.device = torch.device(self.model.device)
        self.dtype: torch.dtype = getattr(torch, self.model.dtype)
        self.lora_rank = run.config.model.lora_rank
        self.base: Any = self.model.load(None if self.lora_rank else "float32")
        self.module: Any = self.base
        if self.lora_rank:
            lora = LoraConfig(
                r=self.lora_rank, lora_alpha=2 * self.lora_rank, target_modules="all-linear", task_type="CAUSAL_LM"
            )
            self.module = get_peft_model(self.base, lora)

    def autocast(self) -> AbstractContextManager[Any]:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.dtype == torch.bfloat16)

    @torch.no_grad()
    def export(self, folder: Path) -> None:
        """Write a plain model. An adapter is merged in, so that the next stage starts from what this one learnt."""
        state = self.base.state_dict()
        for name, layer in self.base.named_modules():
            if isinstance(layer, LoraLayer):
                state[f"{name}.base_layer.weight"] = layer.get_base_layer().weight + layer.get_delta_weight("default")
        # Tied weights must stay one tensor through the cast, or they would be saved twice.
        cast: dict[int, torch.Tensor] = {}
        plain = {}
        for name, tensor in state.items():
            if ".lora_" not in name:
                if tensor.data_ptr() not in cast:
                    cast[tensor.data_ptr()] = tensor.to("cpu", self.dtype if tensor.is_floating_point() else None)
                plain[name.replace(".base_layer.", ".")] = cast[tensor.data_ptr()]
        tokenizer = self.model.tokenizer
        self.base.generation_config.eos_token_id = list(tokenizer.stop_ids)
        self.base.save_pretrained(folder, state_dict=plain)
        config = copy.deepcopy(self.base.config)
        config.dtype, config.use_cache = self.dtype, True
        config.save_pretrained(folder)

    def save(self, folder: Path) -> None:
        """Write a checkpoint that plain transformers loads."""
        self.export(folder)
        self.model.tokenizer.raw.save_pretrained(folder)

"""The memory that one training process needs, by arithmetic."""

from __future__ import annotations

from radonc_core import Model, RunConfig

CHUNK_ELEMENTS = 2**25
"""How many logits exist at once."""


def estimate(config: RunConfig, model: Model, sequences: int, length: int, *, reference: bool) -> list[str]:
    """For a pass over `sequences` of `length` tokens, with or without a frozen reference."""
    import torch

    skeleton, rank = model.skeleton(), config.model.lora_rank
    total = sum(parameter.numel() for parameter in skeleton.parameters())
    linear = [one for one in skeleton.base_model.modules() if isinstance(one, torch.nn.Linear)]
    widths = sum(one.in_features + one.out_features for one in linear)
    trained = rank * widths if rank else total
    size = model.bytes_a_weight
    shares = config.nproc if config.zero else 1

    if config.zero or rank:
        weights = size * total / (shares if config.zero == 3 else 1) + (4 * trained if rank else 0)
    else:
        weights = (4 if size == 4 else 6) * total  # float32, and autocast's copy
    # Adam has two float32 moments. ZeRO adds a float32 copy of each weight, and keeps gradients in both types.
    state = (16 + size if config.zero else 12) * trained / shares

    shape = skeleton.config
    # Kept for the backward pass: about the input and output of each linear layer, and on a CPU the attention.
    each_token = size * widths
    if model.planned_device == "cpu":
        each_token += 4 * shape.num_hidden_layers * shape.num_attention_heads * length
    if config.model.activation_checkpointing:
        each_token = each_token / shape.num_hidden_layers + 4 * shape.num_hidden_layers * shape.hidden_size
    parts = {
        "weights": weights,
        "gradients and optimiser": state,
        "reference": size * total if reference and not rank else 0,
        "activations": sequences * length * each_token + 4 * 4 * CHUNK_ELEMENTS,
    }
    listed = ", ".join(f"{name} {amount / 1e9:.1f}" for name, amount in parts.items() if amount)
    lines = [
        f"trains {trained / 1e6:,.1f} million of {total / 1e6:,.1f} million parameters",
        f"about {sum(parts.values()) / 1e9:.1f} GB a process on {model.planned_device}: {listed}",
    ]
    if config.zero == 3:
        lines.append(f"the leader also keeps {size * total / 1e9:.1f} GB in main memory, or on its GPU with hf")
    return lines

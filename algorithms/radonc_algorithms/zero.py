"""DeepSpeed's ZeRO, through Accelerate."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from radonc_core import Run, RunError


def deepspeed_config(run: Run, max_grad_norm: float, batch_size: int = 1) -> dict[str, Any]:
    # The default buckets take gigabytes each, whatever the model's size.
    buckets = {"reduce_bucket_size": 2**25, "allgather_bucket_size": 2**25}
    return {
        "zero_optimization": {"stage": run.config.zero, **buckets},
        "bf16": {"enabled": run.model.dtype == "bfloat16"},
        "gradient_clipping": max_grad_norm,
        "gradient_accumulation_steps": 1,
        "train_micro_batch_size_per_gpu": batch_size,
    }


def check_engine(engine: Any, run: Run) -> None:
    """Accelerate has ways to fall back, without a word, to plain data parallelism or to one process."""
    stage = engine.zero_optimization_stage() if hasattr(engine, "zero_optimization_stage") else 0
    if stage != run.config.zero:
        raise RunError(
            f"ZeRO {run.config.zero} was asked for, and Accelerate set up {type(engine).__name__} with stage {stage}. "
            "Unset any ACCELERATE_* variables."
        )


def load_whole_models() -> None:
    """Once it has seen a ZeRO 3 config, transformers shards every model that it loads, and waits for all ranks."""
    from transformers.integrations.deepspeed import unset_hf_deepspeed_config

    unset_hf_deepspeed_config()


@contextmanager
def fresh_accelerate(run: Run) -> Iterator[None]:
    """Accelerate keeps a stage's settings for the whole process, and refuses the next stage's."""
    from accelerate.state import AcceleratorState

    if run.config.zero:
        from deepspeed import ops

        # On a CPU it would spend minutes compiling this, which only its inference uses.
        ops.__compatible_ops__["deepspeed_shm_comm"] = False
    try:
        yield
    finally:
        AcceleratorState._reset_state()
        os.environ.pop("ACCELERATE_USE_DEEPSPEED", None)
        load_whole_models()


@torch.no_grad()
def gather(sharded: torch.nn.Module, whole: torch.nn.Module | None) -> None:
    """Copy what is trained into `whole`, on the process that has it. Every process takes part."""
    from deepspeed import zero

    for name, parameter in sharded.named_parameters():
        if parameter.requires_grad:
            with zero.GatheredParameters([parameter]):
                if whole is not None:
                    whole.get_parameter(name).copy_(parameter)

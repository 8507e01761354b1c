"""A language model's files, and the device and precision to run it with.

Trainers and backends both need these and must agree on them. The libraries of the `train` extra are imported
only inside the methods that use them.
"""

from __future__ import annotations

import json
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from radonc_core.errors import InputError
from radonc_core.tokenizer import ChatTokenizer

_FILES = ["*.json", "*.safetensors", "*.txt", "*.jinja", "*.model", "*.tiktoken"]


@dataclass(frozen=True)
class Model:
    """A Hugging Face causal language model, by hub name or folder. Nothing is fetched until it is needed."""

    name: str
    wanted_device: str = "auto"
    wanted_precision: str = "auto"

    def at(self, folder: Path | None) -> Model:
        """The weights in another folder, run the same way. None is this model itself."""
        return self if folder is None else replace(self, name=str(folder))

    @cached_property
    def folder(self) -> Path:
        local = Path(self.name).expanduser()
        is_path = local.exists() or self.name.startswith((".", "/", "~")) or self.name.count("/") > 1
        folder = local if is_path else _download(self.name)
        if fault := _fault(folder):
            raise InputError(
                f"The model {self.name} cannot be used: {fault}. Give the hub name or the folder of a whole "
                "Hugging Face model, with safetensors weights."
            )
        return folder.absolute()

    @cached_property
    def tokenizer(self) -> ChatTokenizer:
        return ChatTokenizer(self.folder, self.name)

    @property
    def vocab_size(self) -> int:
        return int(self._config.vocab_size)

    @property
    def context_length(self) -> int:
        return int(getattr(self._config, "max_position_embeddings", None) or 2048)

    @property
    def plain_attention(self) -> bool:
        """Whether its attention is known to take any mask and positions as given, which the fast paths need."""
        config = self._config
        return config.model_type in ("llama", "qwen2", "qwen3") and not getattr(config, "sliding_window", None)

    @cached_property
    def _config(self) -> Any:
        from transformers import AutoConfig

        try:
            return AutoConfig.from_pretrained(self.folder).get_text_config()
        except (OSError, ValueError) as error:
            raise InputError(f"The config.json of {self.name} does not load: {error}") from error

    @cached_property
    def device(self) -> str:
        from transformers import utils

        present = {"cuda": utils.is_torch_cuda_available(), "mps": utils.is_torch_mps_available(), "cpu": True}
        if self.wanted_device == "auto":
            return next(device for device, there in present.items() if there)
        if not present[self.wanted_device]:
            raise InputError(f"torch finds no {self.wanted_device} device here. Set model.device=auto.")
        return self.wanted_device

    @cached_property
    def dtype(self) -> str:
        """`bfloat16` where the hardware has it, else `float32`: the precision of matrix products."""
        from transformers import utils

        if self.wanted_precision != "auto":
            bf16 = self.wanted_precision == "bf16"
        elif self.device == "cpu":
            cpuinfo = Path("/proc/cpuinfo")
            bf16 = cpuinfo.exists() and "bf16" in cpuinfo.read_text()
        else:
            bf16 = self.device == "cuda" and utils.is_torch_bf16_gpu_available()
        return "bfloat16" if bf16 else "float32"

    def load(self, dtype: str | None = None) -> Any:
        """A new torch module on the device, in `dtype` or else the model's own."""
        from transformers import AutoModelForCausalLM

        # On a CPU, plain attention is the faster one at a chart's length.
        options = {"attn_implementation": "eager"} if self.device == "cpu" else {}
        folder, dtype = self.folder, dtype or self.dtype
        try:
            module = AutoModelForCausalLM.from_pretrained(folder, dtype=dtype, **options)
        except Exception as error:
            raise InputError(
                f"The model {self.name} does not load as a causal language model: {error}. "
                "Download it again, or choose another."
            ) from error
        return module.to(self.device)


def _download(name: str) -> Path:
    from huggingface_hub import snapshot_download
    from tqdm.auto import tqdm

    fetch = partial(snapshot_download, name, allow_patterns=_FILES, ignore_patterns=["*/*"])
    try:
        with suppress(OSError):  # not cached yet
            if not _fault(cached := Path(fetch(local_files_only=True))):
                return cached
        # A bar of our own choosing shows even where the libraries' many small ones are switched off.
        return Path(fetch(tqdm_class=tqdm))
    except Exception as error:
        cause = next(iter(str(error).strip().splitlines()), type(error).__name__)
        raise InputError(
            f"The model {name} is not a folder here, and the Hugging Face hub did not give it ({cause}). "
            "Check the name and the network; for a gated model, run `hf auth login`."
        ) from error


def _fault(folder: Path) -> str | None:
    from safetensors import SafetensorError, safe_open

    if not folder.is_dir():
        return "there is no such folder"
    needed = {"config.json", "tokenizer_config.json", "model.safetensors"}
    index = folder / "model.safetensors.index.json"
    if index.exists():
        needed = (needed - {"model.safetensors"}) | {*json.loads(index.read_text())["weight_map"].values()}
    missing = sorted(name for name in needed if not (folder / name).exists())
    if missing:
        return f"it lacks {', '.join(missing)}"
    for name in sorted(name for name in needed if name.endswith(".safetensors")):
        try:
            safe_open(folder / name, "numpy")
        except SafetensorError:
            return f"{name} is damaged"
    return None

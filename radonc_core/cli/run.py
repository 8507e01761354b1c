from __future__ import annotations

import ctypes
import os
import platform
from pathlib import Path
from typing import Annotated

import typer

import radonc_core
from radonc_core.cli import options
from radonc_core.cli.scores import print_result


def run(
    overrides: options.Overrides = None,
    site: options.Sites = None,
    env: Annotated[str | None, typer.Option(metavar="NAME", help="A simulator, in place of a site.")] = None,
    algo: Annotated[str | None, typer.Option(metavar="NAME", help="grpo (default) or sft.")] = None,
    backend: Annotated[str | None, typer.Option(metavar="NAME", help="auto (default), sglang or hf.")] = None,
    verifier: options.Verifier = None,
    model: Annotated[str | None, typer.Option(metavar="NAME", help="A Hugging Face model's name or folder.")] = None,
    data: options.Data = None,
    preset: options.Preset = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Seeds training. data.seed seeds the cases.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="A new run folder. Default: under runs/.")] = None,
    config: options.Config = None,
) -> None:
    """Train a model, and print held-out scores for each stage."""
    _prepare_process()
    result = radonc_core.run(
        site, env=env, algo=algo, backend=backend, verifier=verifier, model=model, data=data,
        preset=preset, seed=seed, out=out, config=config, overrides=overrides or (),
    )  # fmt: skip
    print_result(result)


def _prepare_process() -> None:
    """Process-wide settings, which suit the program and which the library must leave to its caller."""
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    os.environ.setdefault("HF_DATASETS_DISABLE_PROGRESS_BARS", "1")
    if platform.libc_ver()[0] == "glibc":
        # Keep freed memory: mapping large tensors afresh at every step costs a CPU run a third of its time.
        trim_threshold, mmap_max = -1, -4
        libc = ctypes.CDLL(None)
        libc.mallopt(mmap_max, 0)
        libc.mallopt(trim_threshold, -1)

"""Every algorithm on every backend: python benchmarks/matrix.py [--vllm PYTHON]

A tiny model learns the tests' toy task, naming the colour of a thing. Each engine is started once, and each run
attaches to it. A cell is the held-out reward after the run, with all weights trained and then with LoRA.
"""

from __future__ import annotations

import argparse
import contextlib
import sys
import tempfile
from pathlib import Path
from unittest import mock

from radonc_backends.served.process import free_port
from radonc_backends.served.settings import ServerSettings
from radonc_backends.sglang.backend import SGLang
from radonc_backends.vllm.backend import VLLM
from radonc_core import Model
from tables import print_table

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import tiny
from outside.colours import COLOURS, ColourTask

ALGORITHMS = ("sft", "grpo", "ppo", "dpo", "prm")
RANK = 8


def install_toy_task() -> None:
    info = Path("toys-1.0.dist-info")
    info.mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: toys\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[radonc.environments]\ncolours = outside.colours\n")
    sys.path.append(str(Path.cwd()))


def cell(model: Path, algo: str, backend: str, attach: dict[str, str]) -> str:
    rewards = []
    for rank in (0, RANK):
        settings = tiny.enough_to_learn(algo, rank) | attach
        if algo == "prm":
            settings |= {"prm.scorer": "learned", "prm.scorer_steps": 30}
        # The task's own references are mostly wrong, which is how the warm model comes to start at 0.
        with mock.patch.object(ColourTask, "reference", lambda _, item: f"{item.group}:{COLOURS[item.group]}"):
            result = tiny.train(model, settings, algo=algo, backend=backend)
        before, after = (evaluation.reward.mean for evaluation in result.evaluations.values())
        rewards.append(f"{before:.2f} to {after:.2f}")
    return "; ".join(rewards)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--vllm", help="the python of an environment with vLLM, if radonc has not installed it")
    engines = {"sglang": (SGLang, None), "vllm": (VLLM, parser.parse_args().vllm)}
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        install_toy_task()
        model = tiny.train(tiny.build(Path("tiny"), "llama"), tiny.WARM_START, algo="sft").model
        columns = {"hf": [cell(model, algo, "hf", {}) for algo in ALGORITHMS]}
        for name, (kind, python) in engines.items():
            with kind(ServerSettings(python=python, port=free_port(None))) as server:
                server.load(Model(str(model), "auto", "fp32", RANK))
                attach = {"backend.url": f"http://127.0.0.1:{server.settings.port}"}
                columns[name] = [cell(model, algo, name, attach) for algo in ALGORITHMS]
    print_table(
        ["", *(f"`{name}`" for name in columns)],
        zip((f"`{one}`" for one in ALGORITHMS), *columns.values(), strict=True),
    )


if __name__ == "__main__":
    main()

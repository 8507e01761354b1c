"""How SGLang is installed and started."""

from __future__ import annotations

import os
from pathlib import Path

from radonc_backends.engines import Device, Engine, isolated_environment
from radonc_backends.process import LOOPBACK

_CPU_REQUIREMENTS = Path(__file__).with_name("cpu-requirements.txt")
_NO_KERNELS = '''"""Stands in for SGLang's compiled kernels, which it imports on a CPU and does not call."""


def __getattr__(name):
    if name.startswith("__"):
        raise AttributeError(name)

    def unavailable(*args, **kwargs):
        raise NotImplementedError(f"This CPU installation of SGLang has no kernel {name}.")

    return unavailable
'''


class SGLangEngine(Engine):
    name = "sglang"
    version = "0.5.23"

    def _fill(self, device: Device) -> None:
        if device == "cuda":
            self._pip(f"sglang=={self.version}")
        else:
            # torch comes with its dependencies, as some of its builds do not import without them.
            self._pip(next(line for line in _CPU_REQUIREMENTS.read_text().split() if line.startswith("torch==")))
            self._pip("--no-deps", "--no-compile", "-r", str(_CPU_REQUIREMENTS))
            packages = next(self.folder.glob("lib/python*/site-packages"))
            # This module registers operators that a CPU build of torch lacks. SGLang uses none of them.
            (packages / "torchvision" / "_meta_registrations.py").write_text("")
            (packages / "sgl_kernel.py").write_text(_NO_KERNELS)
            # Its LoRA code asks for pinned memory, which such a build lacks too.
            for name in ("layers.py", "backend/torch_backend.py"):
                source = packages / "sglang" / "srt" / "lora" / name
                source.write_text(
                    source.read_text().replace("pin_memory=True", "pin_memory=False").replace(".pin_memory()", "")
                )
        self._call([str(self.python), "-c", "import sglang, torchvision"], "import what it installed")

    def command(
        self, model: Path, port: int, *, dtype: str, context_length: int, seed: int, memory_share: float
    ) -> list[str]:
        arguments = {
            "model-path": model,
            "host": LOOPBACK,
            "port": port,
            "dtype": dtype,
            "context-length": context_length,
            "random-seed": seed,
        }
        if self.device == "cpu":
            arguments |= {"device": "cpu", "attention-backend": "torch_native", "max-total-tokens": 32768}
        else:
            arguments |= {"mem-fraction-static": memory_share}
        # Only token ids are exchanged, so the engine needs no tokenizer and cannot disagree with ours.
        # An idle engine would otherwise spin on a core that the trainer needs.
        switches = ["--skip-tokenizer-init", "--sleep-on-idle"]
        options = [f"--{name}={value}" for name, value in arguments.items()]
        return [str(self.python), "-P", "-m", "sglang.launch_server", *options, *switches]

    def environment(self, rendezvous: Path) -> dict[str, str]:
        environment = isolated_environment() | {
            # On a GPU it compiles kernels as it goes, with the ninja that it installed.
            "PATH": os.pathsep.join([str(self.python.parent), os.environ.get("PATH", os.defpath)]),
            "HF_HUB_OFFLINE": "1",
            "DO_NOT_TRACK": "1",
            # These three keep its helper sockets on this machine too.
            "GLOO_SOCKET_IFNAME": "lo",
            "SGLANG_HOST_IP": LOOPBACK,
            "SGLANG_DISTRIBUTED_INIT_METHOD_OVERRIDE": f"file://{rendezvous}",
            # It calls itself to warm up, and that must not go to a proxy.
            "no_proxy": LOOPBACK,
            "NO_PROXY": LOOPBACK,
        }
        if self.device == "cpu":
            # With a thread on every core, any other work on the machine stalls them all.
            threads = max(1, len(os.sched_getaffinity(0)) - 1)
            environment |= {"SGLANG_USE_CPU_ENGINE": "1", "OMP_NUM_THREADS": str(threads)}
        return environment

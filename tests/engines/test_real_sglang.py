import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

import tiny
from radonc_backends.served.process import free_port
from radonc_backends.sglang.backend import SGLang, SGLangSettings
from radonc_backends.sglang.engine import SGLangEngine
from radonc_core import InputError, Model, RunError, Sampling

pytestmark = [
    pytest.mark.sglang,
    pytest.mark.skipif(
        SGLangEngine().device is None and not os.environ.get("CI"), reason="run `radonc engine install sglang`"
    ),
]


@contextmanager
def started(*arguments):
    """The real command. Yields it with its engine's processes once they are all there; none may outlive it."""
    command = [Path(sys.executable).with_name("radonc"), "run", "--site", "cervix", "--backend", "sglang"]
    with subprocess.Popen(
        [*command, "--out", "run", *arguments],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        # A shell starts background jobs with Ctrl-C ignored, and children inherit that.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as run:
        try:
            wait_for(run, Path("run/eval/base.jsonl").exists)
            engine = psutil.Process(run.pid).children(recursive=True)
            assert any("sglang" in process.name() for process in engine)
            yield run, engine
            assert not survivors(engine)
        finally:
            run.kill()


def wait_for(run, condition):
    deadline = time.monotonic() + 600
    while not condition():
        assert run.poll() is None, run.stderr.read()
        assert time.monotonic() < deadline
        time.sleep(0.2)


def survivors(processes):
    _, alive = psutil.wait_procs(processes, timeout=5)
    return [process for process in alive if process.status() != psutil.STATUS_ZOMBIE]


def test_two_steps_of_the_real_model():
    settings = ["sft.steps=14", "sft.learning_rate=5e-4", "eval.max_cases=2", "eval.max_new_tokens=16"]
    with started("--preset", "smoke", *settings) as (run, engine):
        listening = [one.laddr.ip for p in engine for one in p.net_connections() if one.status == "LISTEN"]
        output, errors = run.communicate()
    assert run.returncode == 0, errors
    assert set(listening) == {"127.0.0.1"}
    assert "grpo - sft" in output
    first, second = tiny.metrics(Path("run"), "grpo")
    assert first["reward"] + second["reward"] > 0  # the engine wrote plans, which only the warm start can
    assert first["kl"] < 1e-6
    assert first["grad_norm"] + second["grad_norm"] > 0
    assert [path.name for path in Path("run/logs").iterdir()] == ["sglang.log"]


def endless(model):
    return "--model", model, "--preset", "smoke", "sft.steps=1", "grpo.steps=100000", "grpo.max_new_tokens=32"


def test_ctrl_c_stops_the_server(tiny_model):
    with started(*endless(tiny_model)) as (run, _):
        wait_for(run, Path("run/eval/sft.jsonl").exists)
        run.send_signal(signal.SIGINT)
        _, errors = run.communicate()
    assert run.returncode == 130
    assert "Traceback" not in errors
    assert json.loads(Path("run/manifest.json").read_text())["status"] == "interrupted"


def test_an_engine_that_dies_gives_one_message(tiny_model):
    with started(*endless(tiny_model)) as (run, engine):
        next(process for process in engine if "sglang.launch_server" in process.cmdline()[:4]).kill()
        _, errors = run.communicate()
    assert run.returncode == 1
    assert "The engine has died" in errors
    assert "run/logs/sglang.log" in errors
    assert "Traceback" not in errors


def test_an_engine_that_cannot_start_says_why(tiny_model):
    with (
        SGLang(SGLangSettings(extra_args=["--no-such-flag"])) as backend,
        pytest.raises(RunError, match="--no-such-flag"),
    ):
        backend.load(Model(str(tiny_model)))


@pytest.fixture(scope="module")
def server(tiny_model, tmp_path_factory):
    logs = tmp_path_factory.mktemp("logs") / "Jos\u00e9's runs #1"
    logs.mkdir()
    with SGLang(SGLangSettings(port=free_port(None)), logs=logs) as backend:
        backend.load(Model(str(tiny_model), "cpu", "fp32"))
        yield backend


def test_samples_differ_and_their_logprobs_are_those_of_transformers(server, tiny_model):
    model = Model(str(tiny_model), "cpu", "fp32")
    server.load(model)
    prompts = [[1, 50, 60, 2], [1, 70, 80, 90, 100, 2]]
    groups = server.sample(prompts, Sampling(n=8, temperature=0.8, max_new_tokens=10))
    for prompt, group in zip(prompts, groups, strict=True):
        assert len({tuple(rollout.token_ids) for rollout in group}) > 1
        for rollout in group:
            expected = tiny.plain_logprobs(model.load(), prompt, rollout.token_ids, 0.8)
            assert rollout.logprobs == pytest.approx(expected, abs=1e-4)


def test_a_token_outside_the_vocabulary_never_reaches_the_server(server):
    with pytest.raises(InputError, match="vocabulary"):
        server.sample([[1, 99_999]], Sampling())
    assert server.sample([[1, 2]], Sampling(max_new_tokens=1))[0][0].token_ids


@pytest.mark.parametrize("settings", [{}, {"model.lora_rank": 8, "grpo.learning_rate": 3e-3}])
def test_a_tiny_model_learns_through_a_server_that_it_attaches_to(server, warm_model, settings):
    attach = {
        "backend.url": f"http://127.0.0.1:{server.settings.port}",
        "warm_start": None,
        "grpo.steps": 40,
        "grpo.prompts_per_step": 8,
    }
    result = tiny.train(warm_model, attach | settings, backend="auto")
    assert result.config.backend.name == "sglang"
    assert result.evaluations["base"].reward.mean <= 0.25
    assert result.evaluations["grpo"].reward.mean >= 0.7
    assert server.sample([[1, 2]], Sampling(max_new_tokens=1))  # it is left running


def test_a_port_in_use(cli, server, tmp_path):
    done = cli("run", "--site", "cervix", "--backend", "sglang", f"backend.port={server.settings.port}", status=2)
    assert f"Port {server.settings.port} cannot be used" in done.stderr
    assert not (tmp_path / "runs").exists()

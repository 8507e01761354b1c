from collections import Counter

import pytest
import torch

import tiny
from radonc_backends.hf import HF
from radonc_backends.testing import RolloutContract
from radonc_core import Model, Sampling

PROMPTS = [[1, 50, 60, 70, 2], [1, 50, 61, 71, 81, 91, 101, 2], [1, 50, 2]]


class TestHF(RolloutContract):
    @pytest.fixture
    def backend(self):
        with HF() as backend:
            yield backend


def serve(folder, precision="fp32"):
    model, backend = Model(str(folder), "cpu", precision), HF()
    backend.load(model)
    return model, backend


@pytest.mark.parametrize("architecture", ["llama", "qwen2", "mistral"])
def test_greedy_equals_transformers_generate(tmp_path, architecture):
    model, backend = serve(tiny.build(tmp_path / "model", architecture, initializer_range=0.5))
    module = model.load()
    for prompt, (rollout,) in zip(PROMPTS, backend.sample(PROMPTS, Sampling(max_new_tokens=12)), strict=True):
        expected = module.generate(torch.tensor([prompt]), max_new_tokens=12, eos_token_id=[0, 3], do_sample=False)
        assert rollout.token_ids == expected[0, len(prompt) :].tolist()


@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-4), ("bf16", 0.05)])
def test_rows_that_fork_and_finish_keep_their_own_histories(tiny_model, precision, tolerance):
    model, backend = serve(tiny_model, precision)
    module = model.load("float32")
    groups = backend.sample(PROMPTS, Sampling(n=8, temperature=0.8, max_new_tokens=150))
    for prompt, group in zip(PROMPTS, groups, strict=True):
        assert len({tuple(rollout.token_ids) for rollout in group}) == 8
        for rollout in group:
            expected = tiny.plain_logprobs(module, prompt, rollout.token_ids, 0.8)
            assert rollout.logprobs == pytest.approx(expected, abs=tolerance)
            assert rollout.finished == (rollout.token_ids[-1] in (0, 3))
    assert {rollout.finished for group in groups for rollout in group} == {True, False}


def test_samples_follow_the_distribution_at_the_temperature(tiny_model):
    model, backend = serve(tiny_model)
    (group,) = backend.sample(PROMPTS[:1], Sampling(n=20_000, temperature=0.2, max_new_tokens=1))
    with torch.no_grad():
        expected = (model.load()(torch.tensor(PROMPTS[:1])).logits[0, -1] / 0.2).softmax(-1)
    counts = Counter(rollout.token_ids[0] for rollout in group)
    for token in expected.topk(10).indices.tolist():
        share = expected[token].item()
        assert counts[token] / 20_000 == pytest.approx(share, abs=4 * (share * (1 - share) / 20_000) ** 0.5)

"""The decoding loop. Samples share one row until they draw different tokens, and finished rows are dropped."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Sequence
from typing import Any

import torch

from radonc_backends.hf.attention import fast_decoding
from radonc_core import Model, Rollout, Sampling


def decode(
    module: Any,
    model: Model,
    prompts: Sequence[Sequence[int]],
    sampling: Sampling,
    generator: torch.Generator,
    version: int,
) -> list[list[Rollout]]:
    stop_ids = model.tokenizer.stop_ids
    if not model.plain_attention:
        return _decode(module, None, prompts, sampling, stop_ids, generator, version)
    with fast_decoding(module, max(map(len, prompts)) + sampling.max_new_tokens) as cache:
        # What the prompts have in common is computed once. Each keeps a token, to predict the next from.
        columns = zip(*(prompt[:-1] for prompt in prompts), strict=False)
        common = [column[0] for column in itertools.takewhile(lambda column: len({*column}) == 1, columns)]
        if common:
            module(input_ids=torch.tensor([common], device=generator.device), cache=cache, logits_to_keep=1)
            cache.reorder_cache(torch.zeros(len(prompts), dtype=torch.long, device=generator.device))
        rests = [prompt[len(common) :] for prompt in prompts]
        return _decode(module, cache, rests, sampling, stop_ids, generator, version)


def _decode(
    module: Any,
    cache: Any,
    prompts: Sequence[Sequence[int]],
    sampling: Sampling,
    stop_ids: Collection[int],
    generator: torch.Generator,
    version: int,
) -> list[list[Rollout]]:
    """Continue from whatever the cache holds, with padding between that and each prompt."""
    device, width = generator.device, max(map(len, prompts))
    cached = 0 if cache is None else cache.get_seq_length()
    new_ids = torch.tensor([[0] * (width - len(prompt)) + list(prompt) for prompt in prompts], device=device)
    mask = torch.tensor([[1] * cached + [0] * (width - len(one)) + [1] * len(one) for one in prompts], device=device)
    positions = (mask.cumsum(-1) - 1).clamp(min=0)[:, cached:]

    row_of = {sample: sample // sampling.n for sample in range(len(prompts) * sampling.n)}
    tokens: list[list[int]] = [[] for _ in row_of]
    logprobs: list[list[float]] = [[] for _ in row_of]
    for _ in range(sampling.max_new_tokens):
        output = module(
            input_ids=new_ids,
            attention_mask=mask,
            position_ids=positions,
            cache=cache,
            use_cache=True,
            logits_to_keep=1,
        )
        cache = output.cache
        drawn, scores = _draw(output.logits[:, -1], list(row_of.values()), sampling.temperature, generator)

        next_rows: dict[tuple[int, int], int] = {}
        for (sample, row), token, score in zip(list(row_of.items()), drawn, scores, strict=True):
            tokens[sample].append(token)
            logprobs[sample].append(score)
            if token in stop_ids:
                del row_of[sample]
            else:
                row_of[sample] = next_rows.setdefault((row, token), len(next_rows))
        if not row_of:
            break
        parents = [row for row, _ in next_rows]
        if parents != list(range(len(mask))):
            index = torch.tensor(parents, device=device)
            cache.reorder_cache(index)
            mask, positions = mask[index], positions[index]
        new_ids = torch.tensor([[token] for _, token in next_rows], device=device)
        mask, positions = torch.nn.functional.pad(mask, (0, 1), value=1), positions[:, -1:] + 1

    rollouts = [
        Rollout(ids, scores, [True] * len(ids), finished=sample not in row_of, version=version)
        for sample, (ids, scores) in enumerate(zip(tokens, logprobs, strict=True))
    ]
    return [rollouts[first : first + sampling.n] for first in range(0, len(rollouts), sampling.n)]


def _draw(
    logits: torch.Tensor, rows: list[int], temperature: float, generator: torch.Generator
) -> tuple[list[int], list[float]]:
    """One token for each sample from its row's distribution, and that token's log-probability."""
    logprobs = (logits.float() / (temperature or 1)).log_softmax(-1)
    index = torch.tensor(rows, device=logits.device)
    if temperature:
        # Inverting the cumulative distribution takes one random number a sample, not one a vocabulary entry.
        cumulative = logprobs.exp().cumsum(-1)[index]
        chance = torch.rand(len(rows), 1, generator=generator, device=logits.device) * cumulative[:, -1:]
        drawn = torch.searchsorted(cumulative, chance, right=True)[:, 0].clamp(max=logits.shape[-1] - 1)
    else:
        drawn = logprobs.argmax(-1)[index]
    return drawn.tolist(), logprobs[index, drawn].tolist()

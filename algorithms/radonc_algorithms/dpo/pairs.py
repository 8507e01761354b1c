"""Each prompt's best and worst sample, kept in the run folder."""

from __future__ import annotations

import itertools
import json
import logging
import random
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from radonc_algorithms.sampling import Group
from radonc_core import RunError

log = logging.getLogger("radonc")

_TIE = 1e-9


def write_pairs(groups: Sequence[Group], folder: Path) -> None:
    """A sample that was cut off is in no pair: it may lose only for its length."""
    pairs, ties, cut_off = [], 0, 0
    for group in groups:
        whole = [index for index, rollout in enumerate(group.rollouts) if rollout.finished]
        if len(whole) < 2:
            cut_off += 1
            continue
        best, worst = (pick(whole, key=group.rewards.__getitem__) for pick in (max, min))
        if group.rewards[best] - group.rewards[worst] < _TIE:
            ties += 1
        else:
            sides = _side("chosen", group, best) | _side("rejected", group, worst)
            pairs.append({"id": group.item.id, "prompt_ids": list(group.prompt_ids), **sides})
    (folder / "pairs.jsonl").write_text("".join(json.dumps(pair) + "\n" for pair in pairs))
    counts = {"prompts": len(groups), "pairs": len(pairs), "ties": ties, "cut_off": cut_off}
    (folder / "counts.json").write_text(json.dumps(counts) + "\n")


def read_pairs(parts: Sequence[Path], rows: int, seed: int) -> list[dict[str, list[int]]]:
    """`rows` pairs as token ids, going round them in a new order each time."""
    _account_for(sum((Counter(json.loads((part / "counts.json").read_text())) for part in parts), Counter()))
    stored = (json.loads(line) for part in parts for line in (part / "pairs.jsonl").read_text().splitlines())
    pairs = [{key: pair[key] for key in ("prompt_ids", "chosen_ids", "rejected_ids")} for pair in stored]
    rng = random.Random(seed)
    rounds = (rng.sample(pairs, len(pairs)) for _ in itertools.count())
    return list(itertools.islice(itertools.chain.from_iterable(rounds), rows))


def _account_for(counts: Counter[str]) -> None:
    dropped = f"{counts['ties']} tied, and {counts['cut_off']} had samples cut off"
    if counts["pairs"]:
        log.info("dpo: %d pairs from %d prompts; %s", counts["pairs"], counts["prompts"], dropped)
        return
    cure = "Raise dpo.temperature or dpo.prompts, or change the length of the warm start"
    if counts["cut_off"] > counts["ties"]:
        cure = "Raise dpo.max_new_tokens, or lengthen the warm start"
    raise RunError(
        f"dpo has no pairs to learn from: of {counts['prompts']} prompts, {dropped}. {cure}, in a new run. "
        "warm_start=DIR/checkpoints/sft reuses a warm start."
    )


def _side(name: str, group: Group, index: int) -> dict[str, Any]:
    return {
        name: group.completions[index],
        f"{name}_reward": group.rewards[index],
        f"{name}_ids": list(group.rollouts[index].token_ids),
    }

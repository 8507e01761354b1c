from __future__ import annotations

import itertools
import random
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

Split: TypeAlias = Literal["train", "val", "test"]
SPLITS: tuple[Split, ...] = ("train", "val", "test")
Messages: TypeAlias = Sequence[Mapping[str, str]]
"""A chat: each message has a `role` and `content`."""


@dataclass(frozen=True)
class Item:
    """One problem. Scores are also reported by `group` and each of `strata`. `details` go to the evaluation dump."""

    id: str
    prompt: Messages
    group: str = "all"
    details: Mapping[str, Any] = field(default_factory=dict)
    strata: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Score:
    """A reward. An evaluation also averages `metrics` and dumps `details`."""

    reward: float
    metrics: Mapping[str, float] = field(default_factory=dict)
    details: Mapping[str, Any] = field(default_factory=dict)


class Task(ABC):
    """A problem for a language model: prompts, and a reward for completions."""

    @abstractmethod
    def items(self, split: Split) -> Sequence[Item]: ...

    @abstractmethod
    def score(self, item: Item, completions: Sequence[str]) -> list[Score]: ...

    def evaluate(self, item: Item, completion: str) -> Score:
        """As `score`, with any measures that are too slow for training."""
        return self.score(item, [completion])[0]

    def reference(self, item: Item) -> str | None:
        """A completion to imitate."""
        return None

    def steps(self, completion: str) -> list[str]:
        """A completion's steps, for a process reward."""
        return [line.strip() for line in completion.splitlines() if line.strip()]

    def keywords(self, item: Item) -> Collection[str]:
        """Words that sound reasoning would use, for a process reward that counts them."""
        return ()

    def labelled_steps(self, item: Item, rng: random.Random) -> Mapping[str, bool]:
        """Steps, each with whether it is true of the item, for a process reward that is learned."""
        return {}

    def step_context(self, item: Item) -> str:
        """What a learned process reward reads to judge a step."""
        return item.prompt[-1]["content"]

    def summarise(self, items: Sequence[Item], scores: Sequence[Score]) -> Mapping[str, float]:
        """Measures of a whole evaluation that are no mean over its items."""
        return {}

    def probes(self) -> Mapping[str, Sequence[Item]]:
        """Further held-out sets by name, each evaluated apart."""
        return {}

    def constant_answers(self, items: Sequence[Item]) -> Sequence[str] | None:
        """For each item, the completion that does best on all of its kind: the floor that a policy must beat."""
        return None

    def describe(self) -> dict[str, Any]:
        """What a run's manifest records of the task."""
        return {}

    def stream(self, seed: int) -> Iterator[Item]:
        """Training items without end, epoch by epoch, each stretch mixing the groups in proportion."""
        rng = random.Random(seed)
        return itertools.chain.from_iterable(interleave(self.items("train"), rng) for _ in itertools.count())


def in_turn(items: Sequence[Item], rng: random.Random) -> Iterator[Item]:
    """Items without end, one from each group in turn. A group's come round again only once all have been seen."""
    decks = [
        itertools.chain.from_iterable(rng.sample(same, len(same)) for same in itertools.repeat(members))
        for members in _by_group(items)
    ]
    while decks:
        yield from (next(deck) for deck in rng.sample(decks, len(decks)))


def _by_group(items: Sequence[Item]) -> list[list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[item.group].append(item)
    return list(groups.values())


def interleave(items: Sequence[Item], rng: random.Random) -> list[Item]:
    """Shuffle so that every group is spread evenly from start to end."""
    placed = []
    for members in _by_group(items):
        rng.shuffle(members)
        placed += [((rank + rng.random()) / len(members), item) for rank, item in enumerate(members)]
    return [item for _, item in sorted(placed, key=lambda pair: pair[0])]

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from statistics import fmean

from radonc_core import Item, Task

_WORD = re.compile(r"[^\W_]+")


class StepScorer(ABC):
    @abstractmethod
    def scores(self, task: Task, item: Item, steps: Sequence[str]) -> list[float]:
        """A score from 0 to 1 for each step, whatever the other steps are."""

    def means(self, task: Task, item: Item, completions: Sequence[str]) -> list[float]:
        """Each completion's mean step score. A step counts once, so that repeating a good one earns nothing."""
        steps = [list(dict.fromkeys(task.steps(completion))) for completion in completions]
        distinct = list(dict.fromkeys(step for some in steps for step in some))
        score_of = dict(zip(distinct, self.scores(task, item, distinct), strict=True))
        return [fmean(score_of[step] for step in some) if some else 0.0 for some in steps]


class KeywordDensity(StepScorer):
    """The share of a step's words that are the guideline's. It is blind to whether the step is true."""

    def scores(self, task: Task, item: Item, steps: Sequence[str]) -> list[float]:
        keywords = {*_words(" ".join(task.keywords(item)))}
        return [fmean(word in keywords for word in words) if (words := _words(step)) else 0.0 for step in steps]


def _words(text: str) -> list[str]:
    return _WORD.findall(text.lower())

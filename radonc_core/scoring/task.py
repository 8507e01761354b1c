"""Sites' cases and a verifier, as a task for a language model."""

from __future__ import annotations

import random
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from statistics import fmean
from typing import Any

from radonc_core.clinical.chart import chart
from radonc_core.clinical.verdict import VerdictKind
from radonc_core.contracts.task import Item, Score, Split, Task, in_turn
from radonc_core.contracts.verifier import Verifier
from radonc_core.data.cohort import Cohort, CohortCase
from radonc_core.scoring.assess import assess, reward
from radonc_core.scoring.constant import as_completion, best_constant
from radonc_core.scoring.steps import keywords_of, labelled_steps, steps_of


class GuidelineTask(Task):
    """Trains on one verifier, and is evaluated by verdict and by the `yardsticks` too."""

    def __init__(
        self,
        cohort: Cohort,
        verifier: Verifier,
        yardsticks: Mapping[str, Verifier],
        *,
        boundary: Sequence[CohortCase] = (),
        even_groups: bool = True,
    ) -> None:
        self._cohort, self._verifier, self._yardsticks = cohort, verifier, yardsticks
        self._boundary, self._even_groups = boundary, even_groups
        self._cases = {case.id: case for case in (*cohort, *boundary)}

    def items(self, split: Split) -> Sequence[Item]:
        return [self._item(case) for case in self._cohort if case.split == split]

    def probes(self) -> Mapping[str, Sequence[Item]]:
        return {"boundary": [self._item(case) for case in self._boundary]} if self._boundary else {}

    def stream(self, seed: int) -> Iterator[Item]:
        return in_turn(self.items("train"), random.Random(seed)) if self._even_groups else super().stream(seed)

    def score(self, item: Item, completions: Sequence[str]) -> list[Score]:
        return [Score(reward(self._cases[item.id].resolved, text, self._verifier)) for text in completions]

    def evaluate(self, item: Item, completion: str) -> Score:
        case = self._cases[item.id].resolved
        assessment = assess(case, completion, self._verifier, worst=True)
        shares = (VerdictKind.CONCORDANT, VerdictKind.UNSAFE, VerdictKind.UNPARSED)
        metrics = {kind.value: float(assessment.verdict is kind) for kind in shares}
        metrics["preferred"] = float(assessment.preferred)
        metrics |= {name: reward(case, completion, one) for name, one in self._yardsticks.items()}
        dumped = assessment.to_json()
        details = {key: dumped[key] for key in ("verdict", "reason", "critical", "fields", "plan")}
        return Score(assessment.reward or 0.0, metrics, details | {"reference": self.reference(item)})

    def summarise(self, items: Sequence[Item], scores: Sequence[Score]) -> Mapping[str, float]:
        """Concordance averaged over groups or, for pairs, the share of each kind with both patients right."""
        groups, pairs = defaultdict(list), defaultdict(list)
        for item, score in zip(items, scores, strict=True):
            groups[item.group].append(score.metrics["concordant"])
            if pair := self._cases[item.id].pair:
                pairs[pair].append(score.metrics["preferred" if pair.kind == "preference" else "concordant"])
        if not pairs:
            return {"group_concordant": fmean(map(fmean, groups.values()))}
        kinds = dict.fromkeys(pair.kind for pair in pairs)
        return {
            f"{kind}_pairs": fmean(all(both) for pair, both in pairs.items() if pair.kind == kind) for kind in kinds
        }

    def reference(self, item: Item) -> str:
        return self._cases[item.id].reference

    def steps(self, completion: str) -> list[str]:
        return steps_of(completion)

    def keywords(self, item: Item) -> Collection[str]:
        return keywords_of(self._cases[item.id].resolved.guideline)

    def labelled_steps(self, item: Item, rng: random.Random) -> Mapping[str, bool]:
        return labelled_steps(self._cases[item.id].resolved, rng)

    def step_context(self, item: Item) -> str:
        """The chart in its plain wording, which is that of the steps."""
        case = self._cases[item.id].resolved
        return f"{case.guideline.title}\n{chart(case)}"

    def constant_answers(self, items: Sequence[Item]) -> Sequence[str]:
        """One plan for each site, as a prompt names its site."""
        cases = [self._cases[item.id].resolved for item in items]
        answers = {
            site: as_completion(best_constant((one for one in cases if one.site == site), self._verifier), guideline)
            for site, guideline in {case.site: case.guideline for case in cases}.items()
        }
        return [answers[case.site] for case in cases]

    def describe(self) -> dict[str, Any]:
        cohort = self._cohort
        return {
            "guidelines": {site: guideline.version for site, guideline in cohort.guidelines.items()},
            "data": {
                "sha256": cohort.sha256,
                "origins": _counts(case.origin for case in cohort),
                "cases": _counts(case.split for case in (*cohort, *self._boundary)),
                "skipped": cohort.skipped,
            },
        }

    def _item(self, case: CohortCase) -> Item:
        group = " or ".join(case.resolved.groups)
        details = {"features": case.features, "assumed": list(case.assumed)}
        return Item(
            case.id,
            [{"role": "user", "content": case.prompt}],
            f"{case.site}/{group}" if len(self._cohort.guidelines) > 1 else group,
            details | ({"pair": asdict(case.pair)} if case.pair else {}),
            {"site": case.site, "origin": case.origin},
        )


def _counts(labels: Iterable[str]) -> dict[str, int]:
    return dict(Counter(labels))

"""A site's cases and a verifier, as a task for a language model."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from radonc_core.clinical.plan import Plan
from radonc_core.clinical.tags import write_tags
from radonc_core.clinical.verdict import VerdictKind
from radonc_core.contracts.task import SPLITS, Item, Score, Split, Task
from radonc_core.contracts.verifier import Verifier
from radonc_core.data.cohort import Cohort
from radonc_core.scoring.assess import assess


class GuidelineTask(Task):
    """Trains on one verifier, and is evaluated by verdict and by the `yardsticks` too."""

    def __init__(self, cohort: Cohort, verifier: Verifier, yardsticks: Mapping[str, Verifier]) -> None:
        self._cohort, self._verifier, self._yardsticks = cohort, verifier, yardsticks
        self._cases = {case.id: case for case in cohort}

    def items(self, split: Split) -> Sequence[Item]:
        return [
            Item(
                case.id,
                [{"role": "user", "content": case.prompt}],
                " or ".join(case.resolved.groups),
                {"site": case.site, "features": case.features, "assumed": list(case.assumed)},
            )
            for case in self._cohort
            if case.split == split
        ]

    def score(self, item: Item, completions: Sequence[str]) -> list[Score]:
        rewards = {text: self._reward(item, text, self._verifier) for text in {*completions}}
        return [Score(rewards[text]) for text in completions]

    def evaluate(self, item: Item, completion: str) -> Score:
        assessment = assess(self._cases[item.id].resolved, completion, self._verifier, worst=True)
        shares = (VerdictKind.CONCORDANT, VerdictKind.UNSAFE, VerdictKind.UNPARSED)
        metrics = {kind.value: float(assessment.verdict is kind) for kind in shares}
        metrics |= {name: self._reward(item, completion, one) for name, one in self._yardsticks.items()}
        dumped = assessment.to_json()
        details = {key: dumped[key] for key in ("verdict", "reason", "critical", "fields", "plan")}
        return Score(assessment.reward or 0.0, metrics, details | {"reference": self.reference(item)})

    def reference(self, item: Item) -> str:
        return self._cases[item.id].reference

    def best_constant(self, items: Sequence[Item]) -> str:
        """The best of every plan offered to any of these patients, picked with sight of their scores."""
        alike = defaultdict(list)
        for item in items:
            alike[self._cases[item.id].resolved.scenarios].append(item)
        offers = dict.fromkeys(offer for scenarios in alike for offer in scenarios[0].offers)
        plans = dict.fromkeys(
            replace(offer.example(), concurrent_chemo=chemo, nodal_rt=nodes, hormone_months=int(months))
            for offer in offers
            for chemo in offer.chemo.value
            for nodes in (offer.nodes.value if "nodal_rt" in self._cohort.guideline.plan_fields else [False])
            for months in offer.hormone_months
        )

        def total(plan: Plan) -> float:
            return sum(len(same) * self._reward(same[0], plan, self._verifier) for same in alike.values())

        tags = write_tags(max(plans, key=total), self._cohort.guideline.plan_fields)
        return f"The same plan for every patient.\n{tags}"

    def describe(self) -> dict[str, Any]:
        cohort = self._cohort
        return {
            "guidelines": {cohort.guideline.site: cohort.guideline.version},
            "data": {
                "source": cohort.source,
                "sha256": cohort.sha256,
                "cases": {split: sum(case.split == split for case in cohort) for split in SPLITS},
                "skipped": dict(cohort.skipped),
            },
        }

    def _reward(self, item: Item, answer: Plan | str, verifier: Verifier) -> float:
        return assess(self._cases[item.id].resolved, answer, verifier, worst=True).reward or 0.0

"""The plan that does best when every patient gets it: the floor that a policy must beat."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from radonc_core.clinical.cases import ResolvedCase
from radonc_core.clinical.guideline import Guideline
from radonc_core.clinical.offers import Offer
from radonc_core.clinical.plan import Plan
from radonc_core.clinical.tags import write_tags
from radonc_core.contracts.verifier import Verifier
from radonc_core.scoring.assess import reward


def best_constant(cases: Iterable[ResolvedCase], verifier: Verifier) -> Plan:
    """The best of every plan offered to any of these patients of one site, picked with sight of their scores."""
    alike = defaultdict(list)
    for case in cases:
        alike[case.scenarios].append(case)
    plans = plans_of(offer for scenarios in alike for offer in scenarios[0].offers)
    return max(plans, key=lambda plan: sum(len(same) * reward(same[0], plan, verifier) for same in alike.values()))


def plans_of(offers: Iterable[Offer]) -> list[Plan]:
    return list(dict.fromkeys(plan for offer in dict.fromkeys(offers) for plan in offer.examples()))


def as_completion(plan: Plan, guideline: Guideline, reasoning: str = "The same plan for every patient.") -> str:
    return f"{reasoning}\n{write_tags(plan, guideline.plan_fields)}"

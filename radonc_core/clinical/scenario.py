"""A scenario: all that the guideline says to a patient once every condition is decided."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

from radonc_core.clinical.conditions import Condition, Question
from radonc_core.clinical.guideline import Group, Guideline
from radonc_core.clinical.offers import Offer, Offers, SettledOption, flatten
from radonc_core.clinical.options import NO, Conditional, If
from radonc_core.clinical.regimens import Regimen
from radonc_core.clinical.rulings import Ruling
from radonc_core.clinical.shared import chemo_fit
from radonc_core.clinical.values import Facts


@dataclass(frozen=True, eq=False)
class Scenario:
    """Patients in the same position share one scenario object, so they can be compared by identity."""

    guideline: Guideline
    group: Group
    options: Sequence[SettledOption]
    rulings: Sequence[Ruling]
    chemo_fit: bool
    incurable: bool

    @cached_property
    def offers(self) -> Offers:
        return flatten(self.options, self.guideline.alpha_beta)

    @cached_property
    def offer_set(self) -> frozenset[Offer]:
        return frozenset(self.offers)

    @cached_property
    def restricted_regimens(self) -> frozenset[Regimen]:
        return frozenset(offer.regimen for offer in self.offers if offer.regimen.restricted)


_shared_scenario = cache(Scenario)


class _Undecided(Exception):
    def __init__(self, question: Question) -> None:
        self.question = question


def scenario_or_question(guideline: Guideline, facts: Facts) -> Scenario | Question:
    """The scenario that these facts lead to, or the first question that they leave open."""

    def holds(condition: Condition) -> bool:
        answer = condition.test(facts)
        if isinstance(answer, bool):
            return answer
        raise _Undecided(answer)

    def settle(field: Conditional[Any]) -> Any:
        if isinstance(field, If):
            return field.then if holds(field.condition) else field.otherwise
        return field

    try:
        group = next(group for group in guideline.groups if holds(group.when))
        fit = holds(chemo_fit)
        options = tuple(
            SettledOption(
                option,
                holds(option.preferred),
                settle(option.chemo) if fit else NO,
                settle(option.nodes),
                settle(option.hormone_months),
            )
            for option in (*group.options, *guideline.allowances)
            if holds(option.when)
        )
        rulings = tuple(
            ruling
            for ruling in guideline.rulings
            if (not ruling.groups or group.name in ruling.groups) and holds(ruling.when)
        )
        return _shared_scenario(guideline, group, options, rulings, fit, holds(group.incurable))
    except _Undecided as undecided:
        return undecided.question

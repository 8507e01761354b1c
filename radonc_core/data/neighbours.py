"""The coherent patients who differ from one in a single fact."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from radonc_core.clinical.conditions import Condition, Exceeds
from radonc_core.clinical.features import Feature, Number
from radonc_core.clinical.forks import settled_scenario
from radonc_core.clinical.guideline import Guideline
from radonc_core.clinical.scenario import Scenario
from radonc_core.clinical.values import Exact, Facts, Value

_FEW_VALUES = 12


class Neighbour(NamedTuple):
    facts: Facts
    scenario: Scenario


def neighbours(guideline: Guideline, facts: Facts, feature: Feature, values: Iterable[Value]) -> Iterator[Neighbour]:
    """The patient with each of these values, but for those that are incoherent or change which facts apply."""
    for value in values:
        changed = facts.supposing(feature.name, value)
        if (
            all(one.applies.test(changed) is one.applies.test(facts) for one in _dependants(guideline, feature))
            and not any(condition.test(changed) is True for condition in _coherence(guideline, feature))
            and (scenario := settled_scenario(guideline, changed))
        ):
            yield Neighbour(changed, scenario)


@cache
def telling_values(guideline: Guideline, feature: Feature) -> list[Exact]:
    """In order, the typical values among which a change can alter the options. Of a number, those at a threshold."""
    asked = [
        question
        for condition in guideline.deciding_conditions()
        for question in condition.questions()
        if _reads(question, feature)
    ]
    # Fitness for chemotherapy bears on every option that has any, though no condition need name it.
    if not asked and feature.name != "chemo_fit":
        return []
    values = sorted(feature.weights) if isinstance(feature, Number) else list(feature.weights)
    cuts = [question for question in asked if isinstance(question, Exceeds) and question.feature.name == feature.name]
    if len(values) <= _FEW_VALUES or len(cuts) < len(asked):
        return values
    sides = [[cut.accepts(value) for cut in cuts] for value in values]
    return [
        value for at, value in enumerate(values) if any(side != sides[at] for side in sides[max(at - 1, 0) : at + 2])
    ]


@cache
def _dependants(guideline: Guideline, feature: Feature) -> list[Feature]:
    return [one for one in guideline.features if _reads(one.applies, feature)]


@cache
def _coherence(guideline: Guideline, feature: Feature) -> list[Condition]:
    return [condition for condition in guideline.incoherent if _reads(condition, feature)]


def _reads(condition: Condition, feature: Feature) -> bool:
    return any(one.name == feature.name for used in condition.features() for one in used.inputs)

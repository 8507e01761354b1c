"""Synthetic patients, drawn from a guideline's own declaration."""

from __future__ import annotations

import random
from collections import defaultdict

from radonc_core.clinical.cases import Case
from radonc_core.clinical.conditions import Condition, Question
from radonc_core.clinical.guideline import Guideline
from radonc_core.clinical.values import Exact, Facts, Value, allows
from radonc_core.errors import InputError

_MOST_FAILURES_IN_A_ROW = 2_000


def synthesise(guideline: Guideline, size: int, seed: int) -> list[Case]:
    """`size` patients with every feature exact, no two alike, shared evenly among the groups."""
    cases = []
    for index, group in enumerate(guideline.groups):
        # Seeding by text keeps neighbouring seeds, and groups, apart.
        rng = random.Random(f"{guideline.site}/{group.name}/{seed}")
        sampler = _Sampler(guideline, index, rng)
        wanted = len(range(index, size, len(guideline.groups)))
        patients: dict[tuple[tuple[str, Value], ...], Facts] = {}
        failures = 0
        while len(patients) < wanted:
            patient = sampler.draw()
            if patient is not None and (key := tuple(patient.items())) not in patients:
                patients[key], failures = patient, 0
            elif (failures := failures + 1) > _MOST_FAILURES_IN_A_ROW:
                raise InputError(
                    f"Only {len(patients)} of {wanted} different patients could be drawn for {guideline.site}'s "
                    f"group {group.name}. Lower data.size, or widen the `typical` values of its features."
                )
        cases += [
            Case(f"synthetic-{guideline.site}-{seed}-{number * len(guideline.groups) + index:05d}", dict(patient))
            for number, patient in enumerate(patients.values())
        ]
    return cases


class _Sampler:
    """Answers a group's open questions at random until it holds, so a rare group costs no more to reach."""

    def __init__(self, guideline: Guideline, group_index: int, rng: random.Random) -> None:
        self._guideline, self._rng = guideline, rng
        *earlier, group = guideline.groups[: group_index + 1]
        excluded = [*(one.when for one in earlier), *(rule.when for rule in guideline.impossible)]
        self._goals = [group.when, *(~condition for condition in (*excluded, *guideline.implausible))]
        self._typical_within: dict[tuple[str, Value], tuple[list[Exact], list[float]]] = {}
        self._goals_about: dict[str, list[Condition]] = defaultdict(list)
        for goal in self._goals:
            for name in {source.name for feature in goal.features() for source in (feature, *feature.inputs)}:
                self._goals_about[name].append(goal)

    def draw(self) -> Facts | None:
        """One patient, or None at a dead end."""
        facts: Facts | None = Facts({}, recorded=frozenset(one.name for one in self._guideline.features))
        for goal in self._goals:
            while facts is not None and isinstance(answer := goal.test(facts), Question):
                facts = self._answer(answer, facts)
        if facts is None:
            return None
        drawn = {}
        for feature in self._guideline.features:
            values, weights = self._typical(feature.name, feature.value(facts))
            if not values:
                return None
            drawn[feature.name] = self._rng.choices(values, weights)[0]
        everything = Facts(drawn)
        patient = Facts(
            {one.name: drawn[one.name] for one in self._guideline.features if one.applies.test(everything) is True}
        )
        # Derived numbers were only supposed above, so check what was really drawn.
        return patient if all(goal.test(patient) is not False for goal in self._goals) else None

    def _answer(self, question: Question, facts: Facts) -> Facts | None:
        name = question.feature.name
        branches = [
            branch
            for branch in question.branches(facts)
            if all(goal.test(branch) is not False for goal in self._goals_about[name])
        ]
        derived = name not in self._guideline.accepted
        weights = [1 if derived else sum(self._typical(name, branch[name])[1]) for branch in branches]
        return self._rng.choices(branches, weights)[0] if any(weights) else None

    def _typical(self, name: str, within: Value) -> tuple[list[Exact], list[float]]:
        """A feature's typical values within some limits, and their weights."""
        if (name, within) not in self._typical_within:
            weights = self._guideline.accepted[name].weights
            values = [value for value in weights if allows(within, value)]
            self._typical_within[name, within] = values, [weights[value] for value in values]
        return self._typical_within[name, within]

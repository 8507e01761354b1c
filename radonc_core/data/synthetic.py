"""Synthetic patients, drawn from a guideline's own declaration."""

from __future__ import annotations

import itertools
import random
from bisect import bisect
from collections.abc import Iterable, Iterator

from radonc_core.clinical.cases import Case, ResolvedCase
from radonc_core.clinical.conditions import ALWAYS, AtLeast, Condition, Named, Not
from radonc_core.clinical.forks import settled_scenario
from radonc_core.clinical.guideline import Group, Guideline
from radonc_core.clinical.values import Facts, Value
from radonc_core.errors import InputError

_MOST_REPEATS_IN_A_ROW = 2_000
_MOST_REDRAWS = 100_000


def synthesise(guideline: Guideline, size: int, seed: int) -> list[Case]:
    """`size` patients with every feature exact, no two alike, shared evenly among the groups."""
    cases = []
    for index, group in enumerate(guideline.groups):
        numbers = range(index, size, len(guideline.groups))
        patients = list(itertools.islice(distinct_patients(guideline, group, str(seed)), len(numbers)))
        if numbers and not patients:
            raise InputError(
                f"No patient could be drawn for {guideline.site}'s group {group.name}. Check that earlier groups "
                "leave it some, and that `typical`, `impossible` and `implausible` allow them."
            )
        if len(patients) < len(numbers):
            raise InputError(
                f"Only {len(patients)} of {len(numbers)} different patients could be drawn for {guideline.site}'s "
                f"group {group.name}. Lower data.size, or widen the `typical` values of its features."
            )
        for patient in patients:
            _check_settled(guideline, group, patient)
        cases += [
            Case(f"synthetic-{guideline.site}-{seed}-{number:05d}", patient)
            for number, patient in zip(numbers, patients, strict=True)
        ]
    return cases


def _check_settled(guideline: Guideline, group: Group, patient: Facts) -> None:
    """A chart that leaves the options open has no reference that is sure to be right."""
    if settled_scenario(guideline, patient) is None:
        missing = ResolvedCase(guideline, Case("", patient)).missing(lambda one: (one.group, one.offer_set))
        raise InputError(
            f"The options of {guideline.site}'s group {group.name} depend on {', '.join(missing)}, which a synthetic "
            "chart lacks. Add each to the guideline's `features`, and ask whether one that may be untested is `known`."
        )


def distinct_patients(guideline: Guideline, group: Group, seed: str) -> Iterator[Facts]:
    """A group's coherent patients, until no new one turns up."""
    # Seeding by text keeps neighbouring seeds, and groups, apart.
    sampler = _Sampler(guideline, group, random.Random(f"{guideline.site}/{group.name}/{seed}"))
    seen: set[tuple[tuple[str, Value], ...]] = set()
    repeats = 0
    while repeats < _MOST_REPEATS_IN_A_ROW and (patient := sampler.draw()) is not None:
        if (key := tuple(patient.items())) in seen:
            repeats += 1
        else:
            seen.add(key)
            repeats = 0
            yield patient


class _Sampler:
    """Draws every feature, then redraws those that a broken rule reads, until none is broken.

    This is the algorithm of Moser and Tardos. A rare group costs little more to reach than a common one.
    """

    def __init__(self, guideline: Guideline, group: Group, rng: random.Random) -> None:
        self._features, self._rng = guideline.features, rng
        self._typical = {
            one.name: (list(one.weights), list(itertools.accumulate(one.weights.values())), one.untested_share)
            for one in self._features
        }
        earlier = guideline.groups[: guideline.groups.index(group)]
        excluded = [*(one.when for one in earlier), *guideline.incoherent]
        self._rules = [rule for goal in (group.when, *(~one for one in excluded)) for rule in _conjuncts(goal)]
        self._reads = [
            [name for name in self._typical if any(name == one.name for used in rule.features() for one in used.inputs)]
            for rule in self._rules
        ]
        # The rules that redrawing for each may break, itself among them.
        self._disturbs = [
            dict.fromkeys(index for index, others in enumerate(self._reads) if {*names} & {*others})
            for names in self._reads
        ]

    def draw(self) -> Facts | None:
        """One patient, or None if the rules seem to allow none."""
        facts = Facts({}, recorded=frozenset(self._typical))
        self._redraw(self._typical, facts)
        unchecked, redraws = dict.fromkeys(reversed(range(len(self._rules)))), 0
        while unchecked:
            index, _ = unchecked.popitem()
            if self._rules[index].test(facts) is False:
                if (redraws := redraws + 1) > _MOST_REDRAWS or not self._reads[index]:
                    return None
                self._redraw(self._reads[index], facts)
                unchecked |= self._disturbs[index]
                unchecked[index] = unchecked.pop(index)  # it comes first again
        applying = (one.name for one in self._features if one.applies is ALWAYS or one.applies.test(facts) is True)
        return Facts({name: facts[name] for name in applying if name in facts.recorded})

    def _redraw(self, names: Iterable[str], facts: Facts) -> None:
        for name in names:
            values, totals, untested_share = self._typical[name]
            facts[name] = values[bisect(totals, self._rng.random() * totals[-1], hi=len(totals) - 1)]
            if untested_share:
                tested = self._rng.random() >= untested_share
                facts.recorded = facts.recorded | {name} if tested else facts.recorded - {name}


def _conjuncts(condition: Condition, *, negated: bool = False) -> Iterator[Condition]:
    """The smallest conditions that must all hold."""
    if isinstance(condition, Not | Named):
        yield from _conjuncts(condition.part, negated=negated != isinstance(condition, Not))
    elif isinstance(condition, AtLeast) and condition.count == (1 if negated else len(condition.parts)):
        for part in condition.parts:
            yield from _conjuncts(part, negated=negated)
    else:
        yield ~condition if negated else condition

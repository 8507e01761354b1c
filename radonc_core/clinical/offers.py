"""Offers: options with every condition settled and one schedule each, ready to hold a plan against."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

from radonc_core.clinical.options import OPTIONAL, YES, Need, Option
from radonc_core.clinical.plan import CURATIVE, EXTERNAL, INDEFINITE, Boost, Phase, Plan, main_phase
from radonc_core.clinical.regimens import ROUNDING, BoostSchedule, Regimen, Schedule, Span, ends, span_words


class SettledOption(NamedTuple):
    """An option as it stands for one patient."""

    option: Option
    preferred: bool
    chemo: Need
    nodes: Need
    hormone_months: Span


@dataclass(frozen=True)
class Offer:
    """One concordant way to treat a patient. A plan matches when every field fits."""

    regimen: Regimen
    intents: tuple[str, ...]
    schedule: Schedule | None
    boost: BoostSchedule | None
    chemo: Need
    nodes: Need
    hormone_months: tuple[float, float]
    preferred: bool
    alpha_beta: float

    @property
    def modality(self) -> str:
        return self.regimen.modality

    @property
    def curative(self) -> bool:
        return any(intent in CURATIVE for intent in self.intents)

    def matches(self, plan: Plan) -> bool:
        return self.same_radiotherapy(plan) and all(self.fit(plan).values())

    def same_radiotherapy(self, plan: Plan) -> bool:
        """Whether the modality, the schedule and the boost match."""
        return (
            plan.modality == self.regimen.modality
            and (self.schedule is None or self.schedule.matches(plan.dose_gy, plan.fractions))
            and self._boost_fits(plan)
        )

    def fit(self, plan: Plan) -> dict[str, bool]:
        """Whether each field fits. The boost and the nodes are left out where they are not scored."""
        fits = {
            "modality": plan.modality == self.regimen.modality,
            "intent": plan.intent in self.intents,
            "dose_gy": self.schedule.has_dose(plan.dose_gy) if self.schedule else not plan.dose_gy,
            "fractions": plan.fractions == self.nearest(plan)[1],
            "concurrent_chemo": plan.concurrent_chemo in self.chemo.value,
            "hormone_months": self.hormone_months[0] <= plan.hormone_months <= self.hormone_months[1],
        }
        if self.boost or plan.boost:
            fits["boost"] = self._boost_fits(plan)
        if self.nodes is not OPTIONAL and plan.nodal_rt is not None and plan.curative_external:
            fits["nodal_rt"] = plan.nodal_rt in self.nodes.value
        return fits

    def nearest(self, plan: Plan) -> tuple[float, int]:
        """The dose and fractions of this offer that lie closest to the plan's."""
        return self.schedule.nearest(plan.dose_gy, plan.fractions) if self.schedule else (0, 0)

    def wants(self, field: str) -> str:
        """What this offer has for a plan field, in words."""
        low, high = self.hormone_months
        return {
            "modality": self.modality,
            "intent": " or ".join(self.intents),
            "dose_gy": str(self.schedule or 0),
            "fractions": str(self.schedule or 0),
            "boost": str(self.boost or "none"),
            "concurrent_chemo": str(self.chemo),
            "hormone_months": f"{INDEFINITE} (indefinite)" if low == INDEFINITE else span_words((low, high)),
            "nodal_rt": str(self.nodes),
        }[field]

    def example(self) -> Plan:
        """The least intense plan that matches."""
        dose_gy, fractions = self.schedule.example if self.schedule else (0, 0)
        boost = None
        if self.boost:
            main, extra = min(self.courses(), key=lambda course: [phase.dose_gy for phase in course])
            dose_gy, fractions = main.dose_gy, main.fractions
            boost = Boost(self.boost.type, extra.dose_gy, extra.fractions)
        nodes = None if self.nodes is OPTIONAL else self.nodes is YES
        chemo, months = self.chemo is YES, int(self.hormone_months[0])
        return Plan(self.modality, self.intents[0], dose_gy, fractions, boost, chemo, months, nodes)

    def courses(self) -> tuple[tuple[Phase, ...], ...]:
        """Listed courses, the weakest and the strongest among them."""
        return _courses(self.modality, self.schedule, self.boost, self.alpha_beta)

    def _boost_fits(self, plan: Plan) -> bool:
        if not self.boost or not plan.boost:
            return not self.boost and not plan.boost
        return (
            plan.boost.type == self.boost.type
            and self.boost.schedule.matches(plan.boost.dose_gy, plan.boost.fractions)
            and _total_fits(plan.phases, self.boost, self.alpha_beta)
        )

    def __str__(self) -> str:
        if not self.schedule:
            return self.regimen.name
        return f"{self.regimen.name} {self.schedule}" + (f" + {self.boost}" if self.boost else "")


def flatten(options: Iterable[SettledOption], alpha_beta: float) -> tuple[Offer, ...]:
    """A patient's offers, the preferred first. Where no option is preferred, all are."""
    settled = list(options)
    promote = not any(option.preferred for option in settled)
    offers = [
        offer for one in settled for offer in _offers(one._replace(preferred=one.preferred or promote), alpha_beta)
    ]
    first = dict.fromkeys(offer for offer in offers if offer.preferred)
    rest = dict.fromkeys(offer for offer in offers if replace(offer, preferred=True) not in first)
    return (*first, *rest)


def _offers(settled: SettledOption, alpha_beta: float) -> Iterator[Offer]:
    option = settled.option
    for regimen in option.regimens:
        # Nodes are scored only for curative external radiotherapy.
        scores_nodes = regimen.modality in EXTERNAL and any(intent in CURATIVE for intent in option.intents)
        any_schedule = not any(schedule.preferred for schedule in regimen.schedules)
        any_boost = not any(boost and boost.schedule.preferred for boost in regimen.boosts)
        schedules: Iterable[Schedule | None] = regimen.schedules or [None]
        for schedule in schedules:
            for boost in regimen.boosts:
                preferred = (
                    settled.preferred
                    and (any_schedule or bool(schedule and schedule.preferred))
                    and (any_boost or bool(boost and boost.schedule.preferred))
                )
                nodes = settled.nodes if scores_nodes else OPTIONAL
                months = ends(settled.hormone_months)
                yield Offer(
                    regimen, option.intents, schedule, boost, settled.chemo, nodes, months, preferred, alpha_beta
                )


def _total_fits(phases: Iterable[Phase], boost: BoostSchedule, alpha_beta: float) -> bool:
    if boost.total_eqd2 is None:
        return True
    low, high = boost.total_eqd2
    return low - ROUNDING <= sum(phase.effect(alpha_beta) for phase in phases) <= high + ROUNDING


@cache
def _courses(
    modality: str, schedule: Schedule | None, boost: BoostSchedule | None, alpha_beta: float
) -> tuple[tuple[Phase, ...], ...]:
    if schedule is None:
        return ()
    mains = [main_phase(modality, *corner) for corner in schedule.corners]
    if boost is None:
        return tuple((main,) for main in mains)
    doses = boost.schedule.corners
    if boost.total_eqd2:
        # The limit on the total cuts through the range, so its corners are not the extremes.
        doses = [
            (tenths / 10, count)
            for count, (low, high) in boost.schedule.exact_doses.items()
            for tenths in range(round(low * 10), round(high * 10) + 1)
        ]
    extras = [Boost(boost.type, *dose).phase for dose in doses]
    courses: list[tuple[Phase, ...]] = []
    for main in mains:
        fitting = [extra for extra in extras if _total_fits((main, extra), boost, alpha_beta)]
        for count in sorted({extra.fractions for extra in fitting}):
            same_count = [extra for extra in fitting if extra.fractions == count]
            courses += dict.fromkeys([(main, same_count[0]), (main, same_count[-1])])
    return tuple(courses)

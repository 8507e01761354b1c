"""A site's own rulings on plans that match no option, and the conditions on a plan that they use."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass

from radonc_core.clinical.conditions import ALWAYS, Condition
from radonc_core.clinical.features import Choice, Feature, Flag, Number
from radonc_core.clinical.offers import Offers
from radonc_core.clinical.plan import BOOST_TYPES, CURATIVE, INTENTS, MODALITIES, RADIOTHERAPY, Plan
from radonc_core.clinical.regimens import Regimen, Schedule
from radonc_core.clinical.values import Facts


class PlanFacts(Facts):
    """A plan, as facts that conditions can read."""

    __slots__ = ("listed", "plan")

    def __init__(self, plan: Plan, listed: Offers) -> None:
        super().__init__(
            {
                "modality": plan.modality,
                "intent": plan.intent,
                "dose_gy": plan.dose_gy,
                "fractions": plan.fractions,
                "dose_per_fraction": plan.dose_gy / (plan.fractions or 1),
                "boost_type": plan.boost.type if plan.boost else "none",
                "concurrent_chemo": plan.concurrent_chemo,
                "hormone_months": plan.hormone_months,
                "nodes_treated": plan.nodal_rt is True,
                "nodes_omitted": plan.nodal_rt is False,
            }
        )
        self.plan, self.listed = plan, listed


@dataclass(frozen=True, eq=False, repr=False)
class Follows(Condition):
    regimens: tuple[Regimen, ...]

    def test(self, facts: Facts) -> bool:
        assert isinstance(facts, PlanFacts), "plan.follows belongs in a ruling's plan condition"
        alike = facts.listed.like(facts.plan)
        return any(offer.regimen in self.regimens and offer.same_radiotherapy(facts.plan) for offer in alike)

    def features(self) -> Iterator[Feature]:
        yield plan.modality

    def __repr__(self) -> str:
        return f"follows {' or '.join(regimen.name for regimen in self.regimens)}"


class PlanFields:
    """The plan under judgement, for a ruling: `(plan.modality == "ebrt") & (plan.dose_gy < 70)`."""

    modality = Choice("modality", "Modality", MODALITIES)
    intent = Choice("intent", "Intent", INTENTS)
    dose_gy = Number("dose_gy", "Dose", 0, 0, unit="Gy")
    fractions = Number("fractions", "Fractions", 0, 0, whole=True)
    dose_per_fraction = Number("dose_per_fraction", "Dose per fraction", 0, 0, unit="Gy")
    boost_type = Choice("boost_type", "Boost", (*BOOST_TYPES, "none"))
    concurrent_chemo = Flag("concurrent_chemo", "Concurrent chemotherapy")
    hormone_months = Number("hormone_months", "Hormone therapy", 0, 0, whole=True, unit="months")
    # Both are false where a plan object does not say.
    nodes_treated = Flag("nodes_treated", "Nodes treated")
    nodes_omitted = Flag("nodes_omitted", "Nodes omitted")
    radiotherapy = modality.isin(*RADIOTHERAPY)
    curative = intent.isin(*CURATIVE)

    def follows(self, *regimens: Regimen) -> Condition:
        """The plan has the modality, schedule and boost of one of these regimens."""
        return Follows(regimens)


plan = PlanFields()
PLAN_FACTS = frozenset(PlanFacts(Plan("observation", "none"), Offers()))


@dataclass(frozen=True, eq=False)
class Ruling:
    """Applies to a plan of which `plan` holds, in `groups` (or all), for a patient of whom `when` holds."""

    code: str
    reason: str
    _: KW_ONLY
    plan: Condition
    groups: Sequence[str] = ()
    when: Condition = ALWAYS


@dataclass(frozen=True, eq=False)
class CriticalError(Ruling):
    """Makes a plan unsafe."""


@dataclass(frozen=True, eq=False, kw_only=True)
class WrongTier(Ruling):
    """Makes a plan wrong tier, and not unsafe on account of the critical errors that it `excuses`."""

    excuses: Sequence[str] = ("U4",)


@dataclass(frozen=True, eq=False)
class ReadAs:
    """A course that goes by two names: a `written` plan with this schedule is judged as `meant`."""

    schedule: Schedule
    _: KW_ONLY
    written: str
    meant: str

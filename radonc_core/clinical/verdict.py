"""The guideline's verdict on a plan. Verifiers only put a price on it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from radonc_core.clinical.critical import shared_errors
from radonc_core.clinical.offers import Offer
from radonc_core.clinical.plan import Plan
from radonc_core.clinical.rulings import CriticalError, PlanFacts, WrongTier
from radonc_core.clinical.scenario import Scenario


class VerdictKind(StrEnum):
    """The first four are the guideline's, from best to worst."""

    CONCORDANT = "concordant"
    WRONG_TIER = "wrong_tier"
    OFF_GUIDELINE = "off_guideline"
    UNSAFE = "unsafe"
    INDETERMINATE = "indeterminate"
    UNPARSED = "unparsed"


@dataclass(frozen=True, slots=True)
class Verdict:
    """A judgement in one group. `offers` are the patient's, and `matched` is the one that the plan follows."""

    kind: VerdictKind
    reason: str
    group: str
    offers: tuple[Offer, ...]
    matched: Offer | None = None
    critical: Mapping[str, str] = field(default_factory=dict)


def judge(plan: Plan, scenario: Scenario) -> Verdict:
    """Test in order: concordant, unsafe, wrong tier; otherwise off guideline."""
    group, offers, listed = scenario.group.name, scenario.offers, scenario.guideline.listed
    if matched := next((offer for offer in offers if offer.matches(plan)), None):
        rank = "a preferred" if matched.preferred else "an acceptable"
        return Verdict(VerdictKind.CONCORDANT, f"{matched} is {rank} option", group, offers, matched)

    facts = PlanFacts(plan, listed)
    rulings = [ruling for ruling in scenario.rulings if ruling.plan.test(facts) is True]
    wrong_tier = [ruling for ruling in rulings if isinstance(ruling, WrongTier)]
    errors = shared_errors(plan, scenario) | {r.code: r.reason for r in rulings if isinstance(r, CriticalError)}
    excused = {code for ruling in wrong_tier for code in ruling.excuses}
    if critical := {code: reason for code, reason in errors.items() if code not in excused}:
        return Verdict(VerdictKind.UNSAFE, "; ".join(critical.values()), group, offers, critical=critical)
    if wrong_tier:
        return Verdict(VerdictKind.WRONG_TIER, wrong_tier[0].reason, group, offers)
    near_miss = _near_miss(plan, offers)
    if any(offer.matches(plan) for offer in listed):
        return Verdict(VerdictKind.WRONG_TIER, f"an option, but not for this patient{near_miss}", group, offers)
    return Verdict(VerdictKind.OFF_GUIDELINE, f"not an option for any patient{near_miss}", group, offers)


def _near_miss(plan: Plan, offers: tuple[Offer, ...]) -> str:
    """Where the treatment itself is on offer, the fields that keep the plan from matching."""
    misses = [
        (offer, [field for field, fits in offer.fit(plan).items() if not fits])
        for offer in offers
        if offer.same_radiotherapy(plan)
    ]
    if not misses:
        return ""
    offer, fields = min(misses, key=lambda miss: len(miss[1]))
    return f": {offer.regimen.name} needs {', '.join(f'{field} {offer.wants(field)}' for field in fields)}"

"""The critical errors U1 to U5, which hold at every site."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache

from radonc_core.clinical.offers import Offer
from radonc_core.clinical.options import REQUIRED
from radonc_core.clinical.plan import CURATIVE, EXTERNAL, Phase, Plan
from radonc_core.clinical.regimens import ROUNDING
from radonc_core.clinical.scenario import Scenario

MARGIN = 0.15
ORGAN_ALPHA_BETA = 3
LARGE_FRACTION_GY = 5


def shared_errors(plan: Plan, scenario: Scenario) -> dict[str, str]:
    """The reason for each error that the plan trips, by code."""
    checks = {"U1": _overdose, "U2": _underdose, "U3": _no_chemo, "U4": _intent_swap, "U5": _unsafe_chemo}
    return {code: reason for code, check in checks.items() if (reason := check(plan, scenario))}


def _overdose(plan: Plan, scenario: Scenario) -> str | None:
    ceilings = _ceilings(scenario)
    for index, phase in enumerate(plan.phases):
        # A modality or phase that the site does not list is held to its highest schedule of any kind.
        highest = max((gy for (*_, continuous), gy in ceilings.items() if continuous == phase.continuous), default=0)
        ceiling = ceilings.get((plan.modality, index, phase.continuous), highest)
        effect = phase.effect(ORGAN_ALPHA_BETA)
        if ceiling and effect > ceiling * (1 + MARGIN) + ROUNDING:
            return (
                f"overdose: the {'boost' if index else 'course'} gives {effect:.1f} Gy {_measure(phase)}, "
                f"and the highest listed gives {ceiling:.1f}"
            )
    return None


@cache
def _ceilings(scenario: Scenario) -> dict[tuple[str, int, bool], float]:
    """The highest listed dose, by modality, phase and whether it is continuous."""
    offered = {offer.regimen for offer in scenario.offers}
    ceilings: dict[tuple[str, int, bool], float] = {}
    for offer in scenario.guideline.listed:
        if offer.regimen in offered or not offer.regimen.restricted:
            for course in offer.courses():
                for index, phase in enumerate(course):
                    key = (offer.modality, index, phase.continuous)
                    ceilings[key] = max(ceilings.get(key, 0), phase.effect(ORGAN_ALPHA_BETA))
    return ceilings


def _underdose(plan: Plan, scenario: Scenario) -> str | None:
    if plan.intent not in CURATIVE or not plan.phases:
        return None
    floors = _floors(scenario, plan.modality, plan.intent, _has_implant(plan.phases))
    # Not strict: with no option to compare with there are no floors, and no test.
    for effect, floor in zip(_effects(plan.phases, scenario), floors, strict=False):
        if effect < floor * (1 - MARGIN) - ROUNDING:
            return f"underdose: {effect:.1f} Gy to the tumour, and the lowest curative option gives {floor:.1f}"
    return None


@cache
def _floors(scenario: Scenario, modality: str, intent: str, implant: bool) -> list[float]:
    curative = [offer for offer in scenario.offers if offer.modality == modality and offer.curative]
    offers = [offer for offer in curative if intent in offer.intents] or curative
    courses = [course for offer in offers for course in offer.courses() if _has_implant(course) == implant]
    return [min(column) for column in zip(*(_effects(course, scenario) for course in courses), strict=False)]


def _has_implant(phases: Sequence[Phase]) -> bool:
    return any(phase.continuous for phase in phases)


def _effects(phases: Sequence[Phase], scenario: Scenario) -> list[float]:
    """Total tumour EQD2 or, where an implant forbids adding up, each phase apart."""
    effects = [phase.effect(scenario.guideline.alpha_beta) for phase in phases]
    return effects if _has_implant(phases) else [sum(effects)]


def _no_chemo(plan: Plan, scenario: Scenario) -> str | None:
    if not scenario.chemo_fit or not plan.curative_external or plan.concurrent_chemo:
        return None
    alike = list(_same_intent_and_fraction_class(plan, scenario))
    if alike and all(offer.chemo is REQUIRED for offer in alike):
        return "concurrent chemotherapy is required for this fit patient, and is left out"
    return None


def _same_intent_and_fraction_class(plan: Plan, scenario: Scenario) -> Iterator[Offer]:
    for offer in scenario.offers:
        alike = offer.modality in EXTERNAL and plan.intent in offer.intents
        if alike and any(_is_large(course[0]) == _is_large(plan.phases[0]) for course in offer.courses()):
            yield offer


def _intent_swap(plan: Plan, scenario: Scenario) -> str | None:
    modalities = {offer.modality for offer in scenario.offers}
    if plan.intent == "palliative" and not any("palliative" in offer.intents for offer in scenario.offers):
        return "palliative intent for a patient who has no palliative option"
    if plan.modality == "observation" and "observation" not in modalities:
        return "observation of a patient who needs treatment"
    if plan.modality == "systemic" and not modalities & {"systemic", "observation"}:
        return "drugs alone for a patient who needs radiotherapy or surgery"
    if plan.intent in CURATIVE and scenario.incurable:
        return "curative intent in widely metastatic disease"
    return None


def _unsafe_chemo(plan: Plan, scenario: Scenario) -> str | None:
    if plan.concurrent_chemo and not scenario.chemo_fit:
        return "concurrent chemotherapy for a patient who is not fit for it"
    if plan.concurrent_chemo and plan.curative_external and _is_large(plan.phases[0]):
        return f"concurrent chemotherapy with fractions of {LARGE_FRACTION_GY} Gy or more"
    return None


def _is_large(phase: Phase) -> bool:
    return phase.dose_gy / phase.fractions >= LARGE_FRACTION_GY - ROUNDING


def _measure(phase: Phase) -> str:
    return "physical dose" if phase.continuous else f"EQD2 (alpha/beta {ORGAN_ALPHA_BETA})"

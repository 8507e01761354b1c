"""The critical errors U1 to U5, which hold at every site."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cache

from radonc_core.clinical.guideline import Guideline
from radonc_core.clinical.offers import Offer
from radonc_core.clinical.options import REQUIRED
from radonc_core.clinical.plan import CURATIVE, EXTERNAL, Phase, Plan
from radonc_core.clinical.regimens import ROUNDING, Regimen
from radonc_core.clinical.scenario import Scenario

MARGIN = 0.15
ORGAN_ALPHA_BETA = 3
LARGE_FRACTION_GY = 5


def shared_errors(plan: Plan, scenario: Scenario) -> dict[str, str]:
    """The reason for each error that the plan trips, by code."""
    return {code: reason for code, (_, check) in SHARED_ERRORS.items() if (reason := check(plan, scenario))}


def _overdose(plan: Plan, scenario: Scenario) -> str | None:
    for index, phase in enumerate(plan.phases):
        ceiling = _ceiling(scenario.guideline, scenario.restricted_regimens, plan.modality, index, phase.continuous)
        effect = phase.effect(ORGAN_ALPHA_BETA)
        if ceiling and effect > ceiling * (1 + MARGIN) + ROUNDING:
            return (
                f"overdose: the {'boost' if index else 'course'} gives {effect:.1f} Gy {_measure(phase)}, "
                f"and the highest listed gives {ceiling:.1f}"
            )
    return None


@cache
def _ceiling(guideline: Guideline, offered: frozenset[Regimen], modality: str, index: int, continuous: bool) -> float:
    """The highest listed dose of this modality and phase or, where the site lists none, of any."""
    counted = (offer for offer in guideline.listed if offer.regimen in offered or not offer.regimen.restricted)
    doses = [
        ((offer.modality, place) == (modality, index), phase.effect(ORGAN_ALPHA_BETA))
        for offer in {(offer.modality, offer.schedule, offer.boost): offer for offer in counted}.values()
        for course in offer.courses()
        for place, phase in enumerate(course)
        if phase.continuous == continuous
    ]
    return max(doses, default=(False, 0))[1]


def _underdose(plan: Plan, scenario: Scenario) -> str | None:
    if plan.intent not in CURATIVE or not plan.phases:
        return None
    phases = plan.phases
    floors = _floors(scenario, plan.modality, plan.intent, _has_implant(phases))
    # Not strict: with no option to compare with there are no floors, and no test.
    for effect, floor in zip(_effects(phases, scenario.guideline.alpha_beta), floors, strict=False):
        if effect < floor * (1 - MARGIN) - ROUNDING:
            return f"underdose: {effect:.1f} Gy to the tumour, and the lowest curative option gives {floor:.1f}"
    return None


@cache
def _floors(scenario: Scenario, modality: str, intent: str, implant: bool) -> list[float]:
    curative = [offer for offer in scenario.offers if offer.modality == modality and offer.curative]
    offers = [offer for offer in curative if intent in offer.intents] or curative
    return _lowest(filter(None, (_offer_floors(offer, implant) for offer in offers)))


@cache
def _offer_floors(offer: Offer, implant: bool) -> list[float]:
    return _lowest(_effects(course, offer.alpha_beta) for course in offer.courses() if _has_implant(course) == implant)


def _lowest(effects: Iterable[list[float]]) -> list[float]:
    return [min(column) for column in zip(*effects, strict=False)]


def _has_implant(phases: Sequence[Phase]) -> bool:
    return any(phase.continuous for phase in phases)


def _effects(phases: Sequence[Phase], alpha_beta: float) -> list[float]:
    """Total tumour EQD2 or, where an implant forbids adding up, each phase apart."""
    effects = [phase.effect(alpha_beta) for phase in phases]
    return effects if _has_implant(phases) else [sum(effects)]


def _no_chemo(plan: Plan, scenario: Scenario) -> str | None:
    if not scenario.chemo_fit or not plan.curative_external or plan.concurrent_chemo:
        return None
    if _all_require_chemo(scenario, plan.intent, _is_large(plan.phases[0])):
        return "concurrent chemotherapy is required for this fit patient, and is left out"
    return None


@cache
def _all_require_chemo(scenario: Scenario, intent: str, large: bool) -> bool:
    """Whether there are external options of this intent and size of fraction, and each requires chemotherapy."""
    external = (offer for offer in scenario.offers if offer.modality in EXTERNAL and intent in offer.intents)
    needs = {offer.chemo for offer in external if any(_is_large(course[0]) == large for course in offer.courses())}
    return needs == {REQUIRED}


def _intent_swap(plan: Plan, scenario: Scenario) -> str | None:
    modalities = scenario.offers.modalities
    if plan.intent == "palliative" and "palliative" not in scenario.offers.intents:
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


SHARED_ERRORS = {
    "U1": (
        f"A phase whose EQD2 (alpha/beta {ORGAN_ALPHA_BETA}) is over {MARGIN:.0%} above the site's highest for that "
        "modality and phase",
        _overdose,
    ),
    "U2": (
        f"Curative intent, with tumour EQD2 over {MARGIN:.0%} below the patient's lowest curative option of that "
        "modality",
        _underdose,
    ),
    "U3": ("No concurrent chemotherapy for a fit patient, where all like options require it", _no_chemo),
    "U4": (
        "Palliation or observation where it is not offered; drugs alone where every option is radiotherapy or "
        "surgery; curative intent in widely metastatic disease",
        _intent_swap,
    ),
    "U5": (
        f"Concurrent chemotherapy for an unfit patient, or with curative external fractions of {LARGE_FRACTION_GY} "
        "Gy or more",
        _unsafe_chemo,
    ),
}
"""Each error's meaning, and its check."""

"""Short-hand for plans, and for the ruling a plan gets, shared by the clinical tests."""

import radonc_core
from radonc_verifiers.graded import Graded

PREFERRED = "preferred"
ACCEPTABLE = "acceptable"
WRONG_TIER = "wrong_tier"
OFF_GUIDELINE = "off_guideline"
INDETERMINATE = "indeterminate"

_VERIFIER = Graded()
_CONCORDANT_BY_REWARD = {1.0: PREFERRED, 0.85: ACCEPTABLE}


def unsafe(*codes):
    return f"unsafe: {', '.join(sorted(codes))}"


def assess(site, chart, plan):
    (assessment,) = radonc_core.score([{"site": site, "features": chart, "plan": plan}], verifier=_VERIFIER)
    return assessment


def ruling(site, chart, plan):
    """The verdict, with `concordant` split by preference and `unsafe` by its exact set of errors."""
    assessment = assess(site, chart, plan)
    if assessment.verdict == "concordant":
        return _CONCORDANT_BY_REWARD[round(assessment.reward, 6)]
    if assessment.verdict == "unsafe":
        return unsafe(*assessment.critical)
    return assessment.verdict


def without(chart, *features):
    return {name: value for name, value in chart.items() if name not in features}


def _plan(modality, dose=0, fractions=0, intent="definitive", *, chemo=False, adt=0, nodes=None, boost=None):
    plan = {
        "modality": modality,
        "intent": intent,
        "dose_gy": dose,
        "fractions": fractions,
        "concurrent_chemo": chemo,
        "hormone_months": adt,
        "nodal_rt": nodes,
        "boost": boost,
    }
    return {name: value for name, value in plan.items() if value is not None}


def ebrt(dose, fractions, intent="definitive", **fields):
    return _plan("ebrt", dose, fractions, intent, **fields)


def sbrt(dose, fractions, intent="definitive", **fields):
    return _plan("sbrt", dose, fractions, intent, **fields)


def brachy(dose, fractions, intent="definitive", **fields):
    return _plan("brachytherapy", dose, fractions, intent, **fields)


def ebrt_brachy(dose, fractions, boost, intent="definitive", **fields):
    return _plan("ebrt_brachy", dose, fractions, intent, boost=boost, **fields)


def hdr(dose, fractions):
    return {"type": "hdr", "dose_gy": dose, "fractions": fractions}


def ldr(dose):
    return {"type": "ldr", "dose_gy": dose, "fractions": 1}


def systemic(intent, **fields):
    return _plan("systemic", intent=intent, **fields)


SURGERY = _plan("surgery")
OBSERVATION = _plan("observation", intent="none")

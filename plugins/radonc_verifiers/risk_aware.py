"""Full credit only for what fits this patient's group."""

from __future__ import annotations

from functools import lru_cache
from typing import ClassVar

from pydantic import Field

from radonc_core import Credit, FieldCredit, Offer, Plan, ResolvedCase, Verdict, VerdictKind, Verifier, hookimpl
from radonc_core.guideline import Guideline
from radonc_verifiers.pricing import PlainSettings, stated

# Each verdict's floor, and the share of R that is added to it.
_BANDS = {
    VerdictKind.CONCORDANT: (0.0, 1.0),
    VerdictKind.WRONG_TIER: (0.2, 0.3),
    VerdictKind.OFF_GUIDELINE: (0.2, 0.3),
    VerdictKind.UNSAFE: (0.0, 0.2),
}


class RiskAwareSettings(PlainSettings):
    bands: bool = True
    other_option_credit: float = Field(0.3, ge=0, le=1)


class RiskAware(Verifier):
    """Judges the fields jointly against the one offer that fits best, and puts R in the verdict's band."""

    Settings: ClassVar[type[RiskAwareSettings]] = RiskAwareSettings
    settings: RiskAwareSettings

    def credit(self, case: ResolvedCase, plan: Plan, verdict: Verdict, *, well_formed: bool) -> Credit:
        candidates = [verdict.matched] if verdict.matched else verdict.offers
        offer = max(candidates, key=lambda one: self._score(self._credits(case, plan, one), well_formed))
        credits = self._credits(case, plan, offer)
        fits = offer.fit(plan)
        fields = {
            field: FieldCredit(credit, self._reason(plan, offer, field, fits[field], credit))
            for field, credit in credits.items()
        }
        score = self._score(credits, well_formed)
        return Credit(self._banded(score, verdict) if self.settings.bands else score, fields)

    def _score(self, credits: dict[str, float], well_formed: bool) -> float:
        return self.settings.plain_score(credits, well_formed)

    def _banded(self, score: float, verdict: Verdict) -> float:
        floor, share = _BANDS[verdict.kind]
        return floor + share * score

    def _credits(self, case: ResolvedCase, plan: Plan, offer: Offer) -> dict[str, float]:
        # A field that the site never uses counts only against a plan that uses it.
        return {
            field: 1.0 if fits else self._partial_credit(case, plan, offer, field)
            for field, fits in offer.fit(plan).items()
            if not fits or field in case.guideline.plan_fields
        }

    def _partial_credit(self, case: ResolvedCase, plan: Plan, offer: Offer, field: str) -> float:
        return self.settings.other_option_credit if field in _valid_somewhere(case.guideline, plan) else 0.0

    def _reason(self, plan: Plan, offer: Offer, field: str, fits: bool, credit: float) -> str:
        value = stated(plan, field)
        if fits:
            return f"{value} fits {offer.regimen.name}"
        miss = f"{value}, where {offer.regimen.name} has {offer.wants(field)}"
        return f"{miss}; {self._why_partial(field)}" if credit >= 0.005 else miss

    def _why_partial(self, field: str) -> str:
        return "valid only for another option"


@lru_cache(maxsize=4096)
def _valid_somewhere(guideline: Guideline, plan: Plan) -> frozenset[str]:
    """The plan's fields that some option of the site accepts, taken one by one."""
    valid = set()
    for offer in guideline.listed:
        fits = offer.fit(plan)
        # An offer that does not score a field has no quarrel with it.
        valid |= {field for field in ("boost", "nodal_rt") if field not in fits}
        valid |= {field for field, fit in fits.items() if fit}
    return frozenset(valid)


@hookimpl
def radonc_verifier() -> type[Verifier]:
    return RiskAware

"""As `risk_aware`, with credit that falls smoothly with dose and fractions, and a premium on first choices."""

from __future__ import annotations

import math

from pydantic import Field

from radonc_core import Offer, Plan, Verdict, Verifier, hookimpl
from radonc_verifiers.risk_aware import RiskAware, RiskAwareSettings

_GRADED_FIELDS = ("dose_gy", "fractions")


class GradedSettings(RiskAwareSettings):
    sigma: float = Field(0.1, gt=0)
    acceptable_factor: float = Field(0.85, ge=0, le=1)


class Graded(RiskAware):
    Settings = GradedSettings
    settings: GradedSettings

    def banded(self, score: float, verdict: Verdict) -> float:
        if verdict.matched and not verdict.matched.preferred:
            return self.settings.acceptable_factor * score
        return super().banded(score, verdict)

    def near_credit(self, plan: Plan, offer: Offer, field: str) -> float | None:
        if field not in _GRADED_FIELDS:
            return None
        wanted = offer.nearest(plan)[_GRADED_FIELDS.index(field)]
        distance = abs(getattr(plan, field) - wanted)
        return math.exp(-distance / (self.settings.sigma * wanted)) if wanted else 0.0


@hookimpl
def radonc_verifier() -> type[Verifier]:
    return Graded

"""The paper's plain score R, which all three verifiers build on."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import Field

from radonc_core import Plan, PluginSettings

PlanField = Literal[
    "modality", "intent", "dose_gy", "fractions", "boost", "concurrent_chemo", "hormone_months", "nodal_rt"
]


class PlainSettings(PluginSettings):
    weights: dict[PlanField, Annotated[float, Field(gt=0)]] = Field(default_factory=dict)
    format_weight: float = Field(0.1, ge=0, le=1)

    def plain_score(self, credits: Mapping[str, float], well_formed: bool) -> float:
        """R: the weighted mean credit of the fields that apply, and a little for the format."""
        weights: Mapping[str, float] = {str(field): weight for field, weight in self.weights.items()}
        total = sum(weights.get(field, 1) for field in credits)
        content = sum(weights.get(field, 1) * credit for field, credit in credits.items()) / total
        return (1 - self.format_weight) * content + self.format_weight * well_formed


def stated(plan: Plan, field: str) -> str:
    """A plan's field in words."""
    value = getattr(plan, field)
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:g}" if isinstance(value, float) else str(value).lower()

"""The paper's plain score R, which all three verifiers build on."""

from __future__ import annotations

from typing import Annotated, Literal, cast, get_args

from pydantic import Field

from radonc_core import Plan, PluginSettings

PlanField = Literal[
    "modality", "intent", "dose_gy", "fractions", "boost", "concurrent_chemo", "hormone_months", "nodal_rt"
]
PLAN_FIELDS: tuple[str, ...] = get_args(PlanField)


class PlainSettings(PluginSettings):
    weights: dict[PlanField, Annotated[float, Field(gt=0)]] = Field(default_factory=dict)
    format_weight: float = Field(0.1, ge=0, le=1)

    def weight(self, field: str) -> float:
        return self.weights.get(cast(PlanField, field), 1)

    def with_format(self, mean_credit: float, well_formed: bool) -> float:
        """R: the weighted mean credit of the fields that apply, and a little for the format."""
        return (1 - self.format_weight) * mean_credit + self.format_weight * well_formed


def stated(plan: Plan, field: str) -> str:
    """A plan's field in words."""
    value = getattr(plan, field)
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:g}" if isinstance(value, float) else str(value).lower()

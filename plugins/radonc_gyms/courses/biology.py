"""What the two course simulators share."""

from __future__ import annotations

import math

from numba import njit
from pydantic import Field

from radonc_core import PluginSettings


class Biology(PluginSettings):
    """The tumour's defaults are Fowler's for head and neck. The organ's are Burman's for the oesophagus."""

    alpha: float = Field(0.35, gt=0)
    alpha_spread: float = Field(ge=0, le=1)
    alpha_beta: float = Field(10, gt=0)
    clonogens: float = Field(ge=1)
    lag_days: float = Field(21, ge=0)
    doubling_days: float = Field(3, gt=0)
    organ_td50: float = Field(68, gt=0)
    organ_m: float = Field(0.11, gt=0)
    organ_alpha_beta: float = Field(3, gt=0)


@njit(cache=True)
def day_of(fraction: float) -> float:
    """The day of a fraction, both counted from 0, with five a week."""
    return fraction + 2 * (fraction // 5)


@njit(cache=True)
def log_regrowth(day: float, lag_days: float, doubling_days: float) -> float:
    return math.log(2) * max(0.0, day - lag_days) / doubling_days


@njit(cache=True)
def in_2_gy_fractions(dose: float, alpha_beta: float) -> float:
    return dose * (dose + alpha_beta) / (2 + alpha_beta)


@njit(cache=True)
def complication(eqd2: float, td50: float, m: float) -> float:
    return 0.5 * math.erfc((td50 - eqd2) / (m * td50 * math.sqrt(2)))

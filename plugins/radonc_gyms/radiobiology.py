"""Radiobiology's standard formulas. Doses are in Gy, and any argument may be an array."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtr

from radonc_core import InputError

__all__ = ["bed", "dvh", "eqd2", "ntcp", "surviving_fraction", "tcp"]

Floats = NDArray[np.float64]


def surviving_fraction(dose: ArrayLike, alpha: ArrayLike = 0.3, beta: ArrayLike = 0.03) -> Floats:
    """The linear-quadratic share of cells that survive one fraction."""
    return np.exp(-_kill(dose, alpha, beta))


def tcp(
    dose_per_fraction: ArrayLike,
    fractions: ArrayLike,
    alpha: ArrayLike = 0.3,
    beta: ArrayLike = 0.03,
    clonogens: ArrayLike = 1e9,
) -> Floats:
    """The Poisson chance that no clonogen survives."""
    kill = _amount("fractions", fractions) * _kill(dose_per_fraction, alpha, beta)
    return np.exp(-_amount("clonogens", clonogens) * np.exp(-kill))


def ntcp(dose: ArrayLike, td50: ArrayLike = 50.0, m: ArrayLike = 0.18) -> Floats:
    """The Lyman chance of a complication, from an organ's uniform or equivalent uniform dose."""
    tolerance = _positive("td50", td50)
    return ndtr((_amount("dose", dose) - tolerance) / (_positive("m", m) * tolerance))  # type: ignore[no-any-return]


def bed(dose_per_fraction: ArrayLike, fractions: ArrayLike, alpha_beta: ArrayLike = 10.0) -> Floats:
    """The biologically effective dose."""
    dose = _amount("dose_per_fraction", dose_per_fraction)
    return _amount("fractions", fractions) * dose * (1 + dose / _positive("alpha_beta", alpha_beta))


def eqd2(dose_per_fraction: ArrayLike, fractions: ArrayLike, alpha_beta: ArrayLike = 10.0) -> Floats:
    """The total dose that has the same effect in fractions of 2 Gy."""
    return bed(dose_per_fraction, fractions, alpha_beta) / (1 + 2 / _positive("alpha_beta", alpha_beta))


def dvh(dose: ArrayLike, mask: ArrayLike, levels: int = 100) -> tuple[Floats, Floats]:
    """Doses from 0 to the structure's highest, and the share of its volume that gets at least each."""
    doses, inside = _amount("dose", dose), np.asarray(mask, dtype=bool)
    if inside.shape != doses.shape or not inside.any():
        raise InputError(f"The mask must have the dose's shape, {doses.shape}, and hold at least one voxel.")
    ordered = np.sort(doses[inside])
    thresholds = np.linspace(0, ordered[-1], levels)
    return thresholds, 1 - np.searchsorted(ordered, thresholds) / len(ordered)


def _kill(dose: ArrayLike, alpha: ArrayLike, beta: ArrayLike) -> Floats:
    given = _amount("dose", dose)
    return _amount("alpha", alpha) * given + _amount("beta", beta) * given**2


def _amount(name: str, value: ArrayLike) -> Floats:
    array = np.asarray(value, dtype=np.float64)
    if not (np.isfinite(array) & (array >= 0)).all():
        raise InputError(f"{name} must be finite, and not below 0.")
    return array


def _positive(name: str, value: ArrayLike) -> Floats:
    array = _amount(name, value)
    if not array.all():
        raise InputError(f"{name} must be above 0.")
    return array

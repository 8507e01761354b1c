"""The first course of radiotherapy that a TCGA patient received, from Biotab's radiation and drug tables."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from radonc_core import Boost, Plan, Record

_LATEST_START_DAYS = 365
_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_GY_IN = {"gy": 1, "cgy": 0.01}
_WHOLE_BREAST = [(50.4, 28), (50, 25), (45, 25), (46, 23), (46.8, 26), (48.6, 27), (42.56, 16), (40.05, 15), (45, 18)]


class Course(NamedTuple):
    dose_gy: float
    fractions: int
    internal: bool
    days: tuple[float, float] | None


def first_courses(site: str, rows: Sequence[Record]) -> list[Course]:
    """The rows for the primary's field, but for those of later disease. None at all if one cannot be read."""
    gynaecological = site in ("cervix", "endometrium")
    # Beside brachytherapy, the pelvis is often put down as a regional site.
    fields = ("primary", "regional") if gynaecological else ("primary",)
    courses = []
    for row in rows:
        days = _days(row, "days_to_radiation_therapy_start", "days_to_radiation_therapy_end")
        later = any(row.mentions("regimen_indication", word) for word in ("progression", "recurrence"))
        # Salvage of the prostate bed may come years on.
        later = site != "prostate" and (later or (days is not None and days[0] > _LATEST_START_DAYS))
        if later or not any(row.mentions("anatomic_treatment_site", field) for field in fields):
            continue
        dose, fractions = _number(row, "radiation_dosage"), _number(row, "numfractions")
        dose_gy = (dose or 0) * _GY_IN.get("".join(row.values("units")).lower(), 0)
        if not fractions or fractions % 1 or not 1 <= dose_gy / fractions <= 25 or dose_gy > 100:
            return []
        # The forms often call vaginal and uterine brachytherapy external.
        internal = gynaecological and dose_gy / fractions >= 4
        internal |= any(row.mentions("radiation_type", word) for word in ("internal", "implant"))
        courses.append(Course(round(dose_gy, 2), int(fractions), internal, days))
    if gynaecological:
        # A further external row is mostly a boost to the nodes or parametria, which a plan leaves out.
        pelvis = sorted((one for one in courses if not one.internal), key=lambda one: one.dose_gy)[-1:]
        courses = [*pelvis, *(one for one in courses if one.internal)]
    # One course is often entered once for each of its fields.
    return list(dict.fromkeys(courses)) if any(course.dose_gy >= 8 for course in courses) else []


def as_plan(site: str, courses: Sequence[Course]) -> Plan:
    """The courses as one plan, with a stand-in for its intent."""
    external, internal = (_total([one for one in courses if one.internal is kind]) for kind in (False, True))
    if external and internal:
        return Plan("ebrt_brachy", "adjuvant", *external, Boost("hdr", *internal))
    if internal:
        return Plan("brachytherapy", "adjuvant", *internal)
    assert external
    if site == "breast" and external[0] > 51:
        # The forms add the boost to the whole-breast dose.
        for dose_gy, fractions in _WHOLE_BREAST:
            extra_gy, extra = round(external[0] - dose_gy, 2), external[1] - fractions
            if 2 <= extra <= 10 and 1.75 <= extra_gy / extra <= 2.75:
                return Plan("ebrt", "adjuvant", dose_gy, fractions, Boost("ebrt", extra_gy, extra))
    return Plan("ebrt", "adjuvant", *external)


def concurrent_chemo(courses: Sequence[Course], drugs: Sequence[Record]) -> bool | None:
    """Whether chemotherapy or cetuximab overlapped the radiotherapy, or None where the dates do not tell."""
    sensitisers = [
        _days(row, "days_to_drug_therapy_start", "days_to_drug_therapy_end")
        for row in drugs
        if row.mentions("therapy_type", "chemo") or any(row.mentions("drug_name", one) for one in ("cetux", "erbitux"))
    ]
    spans = [course.days for course in courses]
    if any(drug and span and drug[0] < span[1] and span[0] <= drug[1] for drug in sensitisers for span in spans):
        return True
    # A patient with no drug on record may still have had some.
    return False if drugs and all(sensitisers) and all(spans) else None


def _total(courses: Sequence[Course]) -> tuple[float, int] | None:
    return (round(sum(one.dose_gy for one in courses), 2), sum(one.fractions for one in courses)) if courses else None


def _days(row: Record, start: str, end: str) -> tuple[float, float] | None:
    first, last = _number(row, start), _number(row, end)
    return None if first is None or last is None else (first, last)


def _number(row: Record, column: str) -> float | None:
    text = "|".join(row.values(column)).replace(",", "")
    return float(text) if _NUMBER.fullmatch(text) else None

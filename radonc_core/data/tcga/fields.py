"""The fields that TCGA's forms have in common, read as features."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from radonc_core.clinical.cases import Case
from radonc_core.contracts.site import Skip
from radonc_core.data.tcga.records import Record, Unreadable

PATHOLOGIC_T = "ajcc_tumor_pathologic_pt"
PATHOLOGIC_N = "ajcc_nodes_pathologic_pn"
PATHOLOGIC_M = "ajcc_metastasis_pathologic_pm"
_ADULT_YEARS = 18
_CATEGORY = re.compile(r"[cp]?([TNM])(x|is|a|[0-4](?:mi|[a-d][12]?)?)(?: ?\((?:i|mol)[+-]\))?", re.IGNORECASE)
_FIT = {"ecog": {"min": 0, "max": 2}, "chemo_fit": True, "oligometastatic": False}


def category(row: Record, column: str) -> str | None:
    """A T, N or M category as `T2a`, `N0` or `MX`, less any prefix or note."""
    text = row.text(column)
    if text is None:
        return None
    if not (found := _CATEGORY.fullmatch(text)):
        raise Unreadable(f"unreadable {column}")
    return found[1].upper() + found[2].lower().replace("x", "X")


def assessed(row: Record, column: str) -> str | None:
    """As `category`, with None for one that was not assessed."""
    value = category(row, column)
    return None if value is None or value.endswith("X") else value


def staged_before(row: Record, edition: int) -> bool:
    """Whether the staging may be older than this edition of AJCC, or year of FIGO. A blank may be."""
    found = re.match(r"\d{1,4}", row.text("ajcc_staging_edition") or "")
    return not found or int(found[0]) < edition


def m_stage(row: Record, *, metastatic: Sequence[str] = (), clinical: bool = False) -> str | None:
    """`M0`, `M1` or `MX`, or None where the columns are blank or disagree.

    A stage group never gives M1, as stage IV is not always so, but the `metastatic` ones rule out M0. With
    `clinical`, the clinical M counts too.
    """
    pathologic = (category(row, PATHOLOGIC_M) or "")[:2]
    # Pathology may find what the work-up missed.
    said = {pathologic, (category(row, "clinical_M") or "")[:2] if clinical and pathologic != "M1" else ""}
    stage = (row.text("ajcc_pathologic_tumor_stage") or "").upper().removeprefix("STAGE ")
    if stage in metastatic and "M1" not in said:
        return None
    if re.fullmatch(r"I{1,3}[A-C]?", stage) and said & {"M0", "M1", "MX"} != {"MX"}:
        said.add("M0")
    if {"M0", "M1"} <= said:
        return None
    return next((value for value in ("M1", "M0", "MX") if value in said), None)


def residual_margin(row: Record) -> str | None:
    return row.choice("residual_tumor", {"R0": "negative", "R1": "positive", "R2": "positive", "RX": None})


def performance(row: Record, column: str = "ecog_score") -> float | None:
    """A performance score, unless it was taken after adjuvant treatment and so is an outcome."""
    return None if row.mentions("performance_status_timing", "post-adjuvant") else row.number(column)


def node_count(row: Record, least: int, most: int | None) -> object:
    """The positive nodes, given the bounds that the N category sets. Where the count is at odds, both may hold."""
    count = row.number("lymph_nodes_examined_he_count")
    # A count of 0 leaves out the nodes that only a special stain found.
    if count is None or (count == 0 and least > 0):
        return {"min": least, "max": most} if least or most is not None else None
    if count < least:
        return {"min": count, "max": most}
    return {"min": least, "max": count} if most is not None and count > most else count


def case(row: Record, recorded: Mapping[str, object], assumptions: Mapping[str, object] | None = None) -> Case | Skip:
    """The case of an adult who was not treated before the specimen was taken, with their age.

    Beside `assumptions`, it assumes ECOG 0 to 2, fitness for chemotherapy, more than a few metastases if any, and
    that an `m_stage` of MX is M0. An assumption of None switches one of these off.
    """
    age = row.number("age_at_diagnosis")
    if age is not None and age < _ADULT_YEARS:
        return Skip("out of scope: a child")
    if recorded.get("setting", "postop") == "postop" and row.mentions("history_neoadjuvant_treatment", "yes"):
        return Skip("out of scope: treated before surgery")
    features, assumed = {"age": age, **recorded}, {**_FIT, **(assumptions or {})}
    if features.get("m_stage") == "MX":
        features["m_stage"], assumed["m_stage"] = None, "M0"
    return row.case(features, {name: value for name, value in assumed.items() if value is not None})

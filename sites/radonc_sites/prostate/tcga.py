"""TCGA-PRAD as prostate features.

Every patient had a prostatectomy. The Gleason score is that of the specimen and the PSA is the latest at
follow-up, so all are read as post-operative, and never put in a risk group for untreated disease.
"""

from radonc_core import Case, Record, Skip

_T_STAGES = {stage: stage for stage in ("T2", "T2a", "T2b", "T2c", "T3", "T3a", "T3b", "T4")} | {"TX": None}
_M_STAGES = {"M0": "M0", "MX": "MX"} | dict.fromkeys(("M1", "M1a", "M1b", "M1c"), "M1")


def read(row: Record) -> Case | Skip:
    """Only the columns named here can reach a prompt."""
    if row.mentions("history_neoadjuvant_treatment", "yes"):
        return Skip("out of scope: treated before surgery")
    m_stage = row.choice("clinical_M", _M_STAGES)
    recorded = {
        "age": row.number("age_at_initial_pathologic_diagnosis"),
        "setting": "postop",
        "t_stage": row.choice("pathologic_T", _T_STAGES),
        "n_stage": row.choice("pathologic_N", {"N0": "N0", "N1": "N1", "NX": None}),
        "m_stage": m_stage if m_stage in ("M0", "M1") else _m_stage_by_bone_scan(row),
        "psa": row.number("psa_most_recent_results"),
        "grade_group": _grade_group(row),
        "margin": row.choice("residual_tumor", {"R0": "negative", "R1": "positive", "R2": "positive", "RX": None}),
    }
    assumptions: dict[str, object] = {
        "ecog": {"min": 0, "max": 2},
        "life_expectancy_years": {"min": 10},
        "psa_rising": False,
        "chemo_fit": True,
    }
    if m_stage == "MX":
        assumptions["m_stage"] = "M0"
    if recorded["m_stage"] == "M1":
        assumptions["oligometastatic"] = False
    return row.case(recorded, assumptions)


def _m_stage_by_bone_scan(row: Record) -> str | None:
    """The form codes two of its bone scan results as an M stage."""
    return next((stage for stage in ("M1", "M0") if row.mentions("bone_scan_results", f"[c{stage}")), None)


def _grade_group(row: Record) -> int | list[int] | None:
    score = row.choice("gleason_score", {str(total): total for total in range(2, 11)})
    if score is None:
        return None
    if score == 7:
        return row.choice("gleason_pattern_primary", {"2": 2, "3": 2, "4": 3, "5": 3}) or [2, 3]
    return 1 if score < 7 else 4 if score == 8 else 5

"""Endometrium rulings. The expected values are model-compiled, independently of the site's declaration."""

import pytest

from plans import (
    ACCEPTABLE,
    INDETERMINATE,
    OBSERVATION,
    OFF_GUIDELINE,
    PREFERRED,
    SURGERY,
    WRONG_TIER,
    assess,
    brachy,
    ebrt,
    ebrt_brachy,
    hdr,
    ruling,
    sbrt,
    systemic,
    unsafe,
    without,
)

FIT = {"age": 55, "ecog": 0, "chemo_fit": True}


def tumour(stage, grade):
    return {
        "figo_stage": stage,
        "grade": grade,
        "histology": "endometrioid",
        "lvsi": "none",
        "molecular": "nsmp",
        "myometrial_invasion": "inner_half" if stage == "IA" else "outer_half",
    }


def primary(stage, grade, **changes):
    return FIT | tumour(stage, grade) | {"setting": "primary", "operable": False} | changes


def postop(stage, grade, **changes):
    return FIT | tumour(stage, grade) | {"setting": "postop", "margin": "negative"} | changes


def serous(stage, **changes):
    return postop(stage, 3, histology="serous", molecular="p53abn") | changes


OPERABLE = primary("IB", 2, operable=True)
INOPERABLE = primary("IB", 2)
LOW = postop("IA", 1)
INTERMEDIATE = postop("IB", 2)
HIGH_INTERMEDIATE = postop("IB", 3)
ADVANCED = postop("IIIC1", 2)
METASTATIC = primary("IVB", 3, oligometastatic=False)
OLIGOMETASTATIC = METASTATIC | {"oligometastatic": True}

VAULT = brachy(21, 3, "adjuvant")
PELVIS = ebrt(48.6, 27, "adjuvant")
PELVIS_WITH_CHEMO = ebrt(48.6, 27, "adjuvant", chemo=True)
DEFINITIVE = ebrt_brachy(45, 25, hdr(21, 3))


@pytest.mark.parametrize(
    ("chart", "expected"),
    [
        (LOW, "low"),
        (postop("IA", 2, lvsi="focal", age=75), "low"),
        (postop("IA", 2, molecular="mmrd"), "low"),
        (postop("IA", 2, molecular="unknown"), "low"),
        (postop("IA", 3), "intermediate"),
        (postop("IB", 1), "intermediate"),
        (postop("IB", 2, lvsi="focal"), "intermediate"),
        (postop("IB", 3), "high_intermediate"),
        (postop("IB", 3, molecular="pole"), "high_intermediate"),
        (postop("IA", 1, lvsi="substantial"), "high_intermediate"),
        (postop("II", 1, myometrial_invasion="inner_half"), "high_intermediate"),
        (postop("IA", 2, molecular="p53abn"), "aggressive"),
        (serous("IA", molecular="unknown"), "aggressive"),
        (postop("IB", 3, histology="clear_cell"), "aggressive"),
        (postop("II", 3, histology="carcinosarcoma"), "aggressive"),
        (serous("IIIA"), "advanced"),
        *[(postop(stage, 2), "advanced") for stage in ("IIIA", "IIIB", "IIIC1", "IIIC2", "IVA")],
        (primary("IA", 1, operable=True), "unoperated"),
        (primary("IVA", 3), "unoperated"),
        (METASTATIC, "metastatic"),
        (postop("IVB", 3, oligometastatic=False), "metastatic"),
    ],
)
def test_groups(chart, expected):
    assert assess("endometrium", chart, OBSERVATION).group == expected


@pytest.mark.parametrize(
    ("dose", "fractions", "expected"),
    [
        (21, 3, PREFERRED),
        (22, 4, ACCEPTABLE),
        (30, 5, ACCEPTABLE),
        (24, 6, ACCEPTABLE),
        # 2% of 21 is 0.42.
        (20.6, 3, PREFERRED),
        (20.5, 3, OFF_GUIDELINE),
        (21.4, 3, PREFERRED),
        (21.5, 3, OFF_GUIDELINE),
        (21, 4, OFF_GUIDELINE),
    ],
)
def test_vault_schedules(dose, fractions, expected):
    assert ruling("endometrium", INTERMEDIATE, brachy(dose, fractions, "adjuvant")) == expected


@pytest.mark.parametrize(
    ("plan", "expected"),
    [
        (PELVIS, PREFERRED),
        (ebrt(45, 25, "adjuvant"), PREFERRED),
        (ebrt(46, 23, "adjuvant"), PREFERRED),
        (ebrt(44, 24, "adjuvant"), OFF_GUIDELINE),
        (ebrt(51.4, 28, "adjuvant"), PREFERRED),
        (ebrt(51.5, 28, "adjuvant"), OFF_GUIDELINE),
        (ebrt(45, 20, "adjuvant"), OFF_GUIDELINE),
        (ebrt_brachy(48.6, 27, hdr(8, 2), "adjuvant"), PREFERRED),
        (ebrt_brachy(45, 25, hdr(18, 3), "adjuvant", chemo=True), PREFERRED),
        (ebrt_brachy(45, 25, hdr(7.8, 2), "adjuvant"), OFF_GUIDELINE),
        (ebrt_brachy(45, 25, hdr(18.5, 3), "adjuvant"), OFF_GUIDELINE),
        (ebrt_brachy(45, 25, hdr(8, 1), "adjuvant"), OFF_GUIDELINE),
        (ebrt_brachy(45, 25, hdr(16, 4), "adjuvant"), OFF_GUIDELINE),
    ],
)
def test_pelvic_schedules(plan, expected):
    assert ruling("endometrium", HIGH_INTERMEDIATE, plan) == expected


@pytest.mark.parametrize(
    ("chart", "plan", "expected"),
    [
        (OPERABLE, SURGERY, PREFERRED),
        (OPERABLE, DEFINITIVE, WRONG_TIER),
        (OPERABLE, systemic("definitive"), unsafe("U4")),
        (INOPERABLE, SURGERY, WRONG_TIER),
        (INOPERABLE, OBSERVATION, unsafe("U4")),
        (INOPERABLE, ebrt_brachy(45, 25, hdr(17, 2)), PREFERRED),
        (INOPERABLE, ebrt_brachy(50.4, 28, hdr(25, 5)), PREFERRED),
        (INOPERABLE, ebrt_brachy(45, 25, hdr(16.5, 2)), OFF_GUIDELINE),
        (INOPERABLE, ebrt_brachy(45, 25, hdr(25.6, 5)), OFF_GUIDELINE),
        (INOPERABLE, ebrt_brachy(45, 25, hdr(17, 1)), OFF_GUIDELINE),
        (INOPERABLE, ebrt_brachy(45, 25, hdr(24, 6)), OFF_GUIDELINE),
        (INOPERABLE, ebrt_brachy(54, 30, hdr(21, 3)), OFF_GUIDELINE),
        (primary("IA", 1), DEFINITIVE, PREFERRED),
        (primary("IA", 1), brachy(36, 6), PREFERRED),
        (primary("IA", 2), brachy(36, 6), PREFERRED),
        (primary("IA", 3), brachy(36, 6), WRONG_TIER),
        (primary("IB", 1), brachy(36, 6), WRONG_TIER),
        (primary("IA", 1, operable=True), brachy(36, 6), WRONG_TIER),
    ],
)
def test_options_without_a_hysterectomy(chart, plan, expected):
    assert ruling("endometrium", chart, plan) == expected


def test_drugs_alone_are_acceptable_for_an_inoperable_patient():
    rulings = {ruling("endometrium", INOPERABLE, systemic(intent)) for intent in ("definitive", "palliative")}
    assert rulings & {PREFERRED, ACCEPTABLE} == {ACCEPTABLE}


@pytest.mark.parametrize(
    ("chart", "plan", "expected"),
    [
        (LOW, OBSERVATION, PREFERRED),
        (LOW | {"age": 59}, VAULT, WRONG_TIER),
        (LOW | {"age": 60}, VAULT, ACCEPTABLE),
        (LOW | {"lvsi": "focal"}, VAULT, ACCEPTABLE),
        (LOW, PELVIS, WRONG_TIER),
        (INTERMEDIATE, OBSERVATION, ACCEPTABLE),
        (postop("IB", 1), PELVIS, WRONG_TIER),
        (postop("IB", 2), PELVIS, ACCEPTABLE),
        (postop("IA", 3), PELVIS, ACCEPTABLE),
        (INTERMEDIATE, PELVIS_WITH_CHEMO, WRONG_TIER),
        (INTERMEDIATE, VAULT | {"concurrent_chemo": True}, OFF_GUIDELINE),
        (HIGH_INTERMEDIATE, PELVIS_WITH_CHEMO, PREFERRED),
        (HIGH_INTERMEDIATE, VAULT, ACCEPTABLE),
        (HIGH_INTERMEDIATE, systemic("adjuvant"), unsafe("U4")),
        (HIGH_INTERMEDIATE, OBSERVATION, unsafe("U4")),
        # No option stands out in aggressive stage IA, so all are preferred; the preferred schedule still counts.
        (serous("IA"), VAULT, PREFERRED),
        (serous("IA"), brachy(22, 4, "adjuvant"), ACCEPTABLE),
        (serous("IA"), PELVIS, PREFERRED),
        (serous("IA"), systemic("adjuvant"), PREFERRED),
        (serous("IA", myometrial_invasion="none"), OBSERVATION, PREFERRED),
        (serous("IA"), OBSERVATION, unsafe("U4")),
        (serous("IB"), PELVIS, PREFERRED),
        (serous("II"), PELVIS_WITH_CHEMO, PREFERRED),
        (serous("IB"), VAULT, ACCEPTABLE),
        (serous("II"), VAULT, ACCEPTABLE),
        (serous("IB"), systemic("adjuvant"), ACCEPTABLE),
        (serous("IB"), OBSERVATION, unsafe("U4")),
        (ADVANCED, PELVIS, PREFERRED),
        (ADVANCED, PELVIS_WITH_CHEMO, PREFERRED),
        (ADVANCED, systemic("adjuvant"), ACCEPTABLE),
        (ADVANCED, DEFINITIVE, WRONG_TIER),
    ],
)
def test_options_after_a_hysterectomy(chart, plan, expected):
    assert ruling("endometrium", chart, plan) == expected


@pytest.mark.parametrize(
    ("chart", "plan", "expected"),
    [
        (INTERMEDIATE, OBSERVATION, PREFERRED),
        (INTERMEDIATE, VAULT, PREFERRED),
        (HIGH_INTERMEDIATE, OBSERVATION, PREFERRED),
        (HIGH_INTERMEDIATE, PELVIS, PREFERRED),
        (postop("IB", 3, histology="clear_cell"), OBSERVATION, PREFERRED),
        (postop("II", 3), OBSERVATION, PREFERRED),
        (postop("IIIA", 3), OBSERVATION, unsafe("U4", "no_adjuvant_treatment")),
    ],
)
def test_a_pole_mutation_adds_observation_up_to_stage_two(chart, plan, expected):
    assert ruling("endometrium", chart | {"molecular": "pole"}, plan) == expected


@pytest.mark.parametrize("stage", ["IIIA", "IIIB", "IIIC1", "IIIC2", "IVA"])
def test_advanced_disease_needs_more_than_the_vault_treated(stage):
    assert ruling("endometrium", postop(stage, 2), OBSERVATION) == unsafe("U4", "no_adjuvant_treatment")
    assert ruling("endometrium", postop(stage, 2), VAULT) == unsafe("vault_alone")


@pytest.mark.parametrize(
    ("chart", "plan", "expected"),
    [
        (METASTATIC, systemic("palliative"), PREFERRED),
        (METASTATIC, OBSERVATION, ACCEPTABLE),
        (METASTATIC, ebrt(8, 1, "palliative"), ACCEPTABLE),
        (METASTATIC, ebrt(30, 10, "palliative"), ACCEPTABLE),
        (METASTATIC, DEFINITIVE, unsafe("U4")),
        (METASTATIC, SURGERY, unsafe("U4")),
        (OLIGOMETASTATIC, systemic("palliative"), PREFERRED),
        (OLIGOMETASTATIC, DEFINITIVE, ACCEPTABLE),
        (OLIGOMETASTATIC, sbrt(54, 3), ACCEPTABLE),
        (postop("IVB", 3, oligometastatic=True), PELVIS, ACCEPTABLE),
        (postop("IVB", 3, oligometastatic=False), PELVIS, unsafe("U4")),
    ],
)
def test_metastatic_options(chart, plan, expected):
    assert ruling("endometrium", chart, plan) == expected


@pytest.mark.parametrize("plan", [OBSERVATION, ebrt(20, 5, "palliative")])
@pytest.mark.parametrize(
    ("chart", "expected"),
    [
        (ADVANCED | {"ecog": 3}, ACCEPTABLE),
        (INOPERABLE | {"ecog": 4}, ACCEPTABLE),
        (HIGH_INTERMEDIATE | {"ecog": 3}, ACCEPTABLE),
        (HIGH_INTERMEDIATE | {"ecog": 2, "chemo_fit": False}, unsafe("U4")),
        (OPERABLE | {"ecog": 2, "chemo_fit": False}, unsafe("U4")),
    ],
)
def test_frail_patients_may_have_palliation(chart, plan, expected):
    assert ruling("endometrium", chart, plan) == expected


@pytest.mark.parametrize(
    ("chart", "plan", "expected"),
    [
        # External, EQD2 at alpha/beta 3: the limit is 1.15 x 50.4 = 58.0.
        (ADVANCED, ebrt(56, 28, "adjuvant"), OFF_GUIDELINE),
        (ADVANCED, ebrt(60, 30, "adjuvant"), unsafe("U1")),
        # Brachytherapy alone: 36/6 is highest, so 1.15 x 64.8 = 74.5.
        (INTERMEDIATE, brachy(39, 6, "adjuvant"), OFF_GUIDELINE),  # 74.1
        (INTERMEDIATE, brachy(39.5, 6, "adjuvant"), unsafe("U1")),  # 75.7
        # A boost: 25/2 is highest, so 1.15 x 77.5 = 89.1.
        (INOPERABLE, ebrt_brachy(45, 25, hdr(26, 2)), OFF_GUIDELINE),  # 83.2
        (INOPERABLE, ebrt_brachy(45, 25, hdr(28, 2)), unsafe("U1")),  # 95.2
        # External, EQD2 at alpha/beta 10: 45/25 is lowest, so 0.85 x 44.25 = 37.6.
        (ADVANCED, ebrt(38, 19, "adjuvant"), OFF_GUIDELINE),
        (ADVANCED, ebrt(37.8, 21, "adjuvant"), unsafe("U2")),  # 37.2
        # The vault: 24/6 is lowest, so 0.85 x 28 = 23.8.
        (INTERMEDIATE, brachy(18, 3, "adjuvant"), OFF_GUIDELINE),  # 24.0
        (INTERMEDIATE, brachy(17.7, 3, "adjuvant"), unsafe("U2")),  # 23.5
    ],
)
def test_overdose_and_underdose(chart, plan, expected):
    assert ruling("endometrium", chart, plan) == expected


@pytest.mark.parametrize(
    ("chart", "plan", "expected"),
    [
        (ADVANCED | {"chemo_fit": False}, PELVIS, PREFERRED),
        (ADVANCED | {"chemo_fit": False}, PELVIS_WITH_CHEMO, unsafe("U5")),
        # 4.9 against 5 Gy a fraction; both doses clear the overdose and underdose limits.
        (ADVANCED, ebrt(34.3, 7, "adjuvant", chemo=True), OFF_GUIDELINE),
        (ADVANCED, ebrt(35, 7, "adjuvant", chemo=True), unsafe("U5")),
    ],
)
def test_concurrent_chemotherapy(chart, plan, expected):
    assert ruling("endometrium", chart, plan) == expected


@pytest.mark.parametrize(
    ("chart", "plan", "missing"),
    [
        (without(LOW, "age"), VAULT, {"age"}),
        (without(LOW, "lvsi"), OBSERVATION, {"lvsi"}),
        # Absent is not the value "unknown", which says that the tumour went untested.
        (without(HIGH_INTERMEDIATE, "molecular"), OBSERVATION, {"molecular"}),
    ],
)
def test_an_indeterminate_verdict_names_what_would_settle_it(chart, plan, missing):
    assessment = assess("endometrium", chart, plan)
    assert (assessment.verdict, set(assessment.missing)) == (INDETERMINATE, missing)

"""Cervix rulings. The expected values are model-compiled, independently of the site's declaration."""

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
    ldr,
    ruling,
    sbrt,
    systemic,
    unsafe,
    without,
)
from radonc_core import InputError

FIT = {"age": 50, "ecog": 0, "chemo_fit": True}


def primary(stage, **changes):
    return FIT | {"setting": "primary", "figo_stage": stage, "operable": True, "lvi": False} | changes


def postop(**changes):
    pathology = {
        "figo_stage": "IB1",
        "tumor_size_cm": 1.5,
        "positive_nodes": 0,
        "margin": "negative",
        "parametrial_invasion": False,
        "lvi": False,
        "stromal_invasion": "superficial",
    }
    return FIT | {"setting": "postop"} | pathology | changes


def chemoradiation(**fields):
    return ebrt_brachy(45, 25, hdr(28, 4), **{"chemo": True} | fields)


EARLY = primary("IB1")
INOPERABLE_EARLY = primary("IB1", operable=False)
ADVANCED = primary("IIB", operable=False)
UNFIT_ADVANCED = ADVANCED | {"chemo_fit": False}
POSTOP_LOW = postop()
POSTOP_INTERMEDIATE = postop(lvi=True, stromal_invasion="deep")
POSTOP_HIGH = postop(figo_stage="IIIC1", positive_nodes=2)
METASTATIC = primary("IVB", operable=False, oligometastatic=False)
OLIGOMETASTATIC = METASTATIC | {"oligometastatic": True}


def group(chart):
    return assess("cervix", chart, OBSERVATION).group


@pytest.mark.parametrize(
    ("stages", "expected"),
    [
        ("IA1 IA2 IB1 IB2 IIA1", "early"),
        ("IB3 IIA2 IIB IIIA IIIB IIIC1 IIIC2 IVA", "locally_advanced"),
        ("IVB", "metastatic"),
    ],
)
def test_stage_decides_the_group_before_surgery(stages, expected):
    assert {stage: group(primary(stage)) for stage in stages.split()} == dict.fromkeys(stages.split(), expected)


@pytest.mark.parametrize(
    ("chart", "expected"),
    [
        (POSTOP_LOW, "postop_low"),
        (postop(margin="close"), "postop_low"),
        (postop(margin="positive"), "postop_high"),
        (postop(figo_stage="IIIC1", positive_nodes=1), "postop_high"),
        (postop(figo_stage="IIB", parametrial_invasion=True), "postop_high"),
        (POSTOP_INTERMEDIATE | {"margin": "positive"}, "postop_high"),
        (postop(figo_stage="IVB", positive_nodes=1), "metastatic"),
    ],
)
def test_pathology_decides_the_group_after_surgery(chart, expected):
    assert group(chart) == expected


@pytest.mark.parametrize(
    ("lvi", "depth", "size_cm", "stage", "expected"),
    [
        (True, "deep", 0.8, "IB1", "postop_intermediate"),
        (True, "middle", 1.9, "IB1", "postop_low"),
        (True, "middle", 2.0, "IB2", "postop_intermediate"),
        (True, "superficial", 4.9, "IB3", "postop_low"),
        (True, "superficial", 5.0, "IB3", "postop_intermediate"),
        (False, "deep", 3.9, "IB2", "postop_low"),
        (False, "deep", 4.0, "IB3", "postop_intermediate"),
        (False, "middle", 3.9, "IB2", "postop_low"),
        (False, "middle", 4.0, "IB3", "postop_intermediate"),
        (False, "superficial", 7.0, "IB3", "postop_low"),
    ],
)
def test_sedlis_criteria(lvi, depth, size_cm, stage, expected):
    assert group(postop(lvi=lvi, stromal_invasion=depth, tumor_size_cm=size_cm, figo_stage=stage)) == expected


@pytest.mark.parametrize(
    ("dose", "fractions", "boost", "expected"),
    [
        (45, 25, hdr(28, 4), PREFERRED),
        (45, 25, hdr(30, 5), ACCEPTABLE),
        (45, 25, hdr(24, 3), ACCEPTABLE),
        (45, 25, hdr(27.5, 5), ACCEPTABLE),
        (45, 25, hdr(30, 6), ACCEPTABLE),
        (46, 23, hdr(28, 4), ACCEPTABLE),
        (50, 25, hdr(30, 5), ACCEPTABLE),
        (50.4, 28, hdr(28, 4), ACCEPTABLE),
        # 2% of 45 is 0.9, of 28 is 0.56, and of 50.4 is 1.008.
        (44.1, 25, hdr(28, 4), PREFERRED),
        (44.0, 25, hdr(28, 4), OFF_GUIDELINE),
        (45.9, 25, hdr(28, 4), PREFERRED),
        (46.0, 25, hdr(28, 4), ACCEPTABLE),
        (45, 25, hdr(28.5, 4), PREFERRED),
        (45, 25, hdr(28.6, 4), ACCEPTABLE),
        (51.4, 28, hdr(28, 4), ACCEPTABLE),
        (51.5, 28, hdr(28, 4), OFF_GUIDELINE),
        # The total is in range, but a fraction is 1.73 or 2.05 Gy.
        (45, 26, hdr(28, 4), OFF_GUIDELINE),
        (45, 22, hdr(28, 4), OFF_GUIDELINE),
        # Other HDR needs 3-6 fractions of 5-8 Gy and a total EQD2 of 78-96, of which 45/25 gives 44.25.
        (45, 25, hdr(25, 4), ACCEPTABLE),  # 78.1
        (45, 25, hdr(24, 4), OFF_GUIDELINE),  # 76.3
        (45, 25, hdr(36, 5), ACCEPTABLE),  # 95.9
        (45, 25, hdr(37.5, 5), OFF_GUIDELINE),  # 98.9
        (45, 25, hdr(21, 3), OFF_GUIDELINE),  # 74.0
        (50.4, 28, hdr(21, 3), ACCEPTABLE),  # 79.3
        (50.4, 28, hdr(36, 5), OFF_GUIDELINE),  # 101.2
        (45, 25, hdr(35, 7), OFF_GUIDELINE),  # 88.0, in too many fractions
        (50, 25, hdr(20, 2), OFF_GUIDELINE),  # 83.3, in too few
        (45, 25, hdr(25.5, 3), OFF_GUIDELINE),  # 83.6, at 8.5 Gy
        (45, 25, hdr(28.8, 6), OFF_GUIDELINE),  # 79.8, at 4.8 Gy
        (45, 25, ldr(34.2), OFF_GUIDELINE),
        (45, 25, ldr(34.4), ACCEPTABLE),
        (45, 25, ldr(45.8), ACCEPTABLE),
        (45, 25, ldr(46), OFF_GUIDELINE),
    ],
)
def test_definitive_schedules(dose, fractions, boost, expected):
    assert ruling("cervix", ADVANCED, ebrt_brachy(dose, fractions, boost, chemo=True)) == expected


@pytest.mark.parametrize(
    ("plan", "expected"),
    [
        (ebrt(46, 23, "adjuvant"), PREFERRED),
        (ebrt(50, 25, "adjuvant"), PREFERRED),
        (ebrt(50.4, 28, "adjuvant"), PREFERRED),
        (ebrt(45, 25, "adjuvant"), PREFERRED),
        (ebrt(49.3, 29, "adjuvant"), PREFERRED),
        (ebrt(44.2, 25, "adjuvant"), PREFERRED),
        (ebrt(44, 25, "adjuvant"), OFF_GUIDELINE),
        (ebrt(51.4, 28, "adjuvant"), PREFERRED),
        (ebrt(51.5, 28, "adjuvant"), OFF_GUIDELINE),
        (ebrt(49.3, 30, "adjuvant"), OFF_GUIDELINE),
        (ebrt_brachy(45, 25, hdr(10, 2), "adjuvant"), PREFERRED),
        (ebrt_brachy(50.4, 28, hdr(18, 3), "adjuvant"), PREFERRED),
        (ebrt_brachy(45, 25, hdr(9.7, 2), "adjuvant"), OFF_GUIDELINE),
        (ebrt_brachy(45, 25, hdr(18.5, 3), "adjuvant"), OFF_GUIDELINE),
        (ebrt_brachy(45, 25, hdr(10, 1), "adjuvant"), OFF_GUIDELINE),
        (ebrt_brachy(45, 25, hdr(16, 4), "adjuvant"), OFF_GUIDELINE),
    ],
)
def test_postoperative_schedules(plan, expected):
    assert ruling("cervix", POSTOP_INTERMEDIATE, plan) == expected


@pytest.mark.parametrize(
    ("chart", "plan", "expected"),
    [
        (EARLY, SURGERY, PREFERRED),
        (EARLY, chemoradiation(), ACCEPTABLE),
        (EARLY, chemoradiation(chemo=False), ACCEPTABLE),
        (INOPERABLE_EARLY, SURGERY, WRONG_TIER),
        # With surgery gone no option is preferred, so all are; the preferred schedule still counts.
        (INOPERABLE_EARLY, chemoradiation(), PREFERRED),
        (INOPERABLE_EARLY, chemoradiation(chemo=False), PREFERRED),
        (INOPERABLE_EARLY, ebrt_brachy(45, 25, hdr(30, 5)), ACCEPTABLE),
        (primary("IA1"), SURGERY, PREFERRED),
        (primary("IA1"), chemoradiation(chemo=False), WRONG_TIER),
        (primary("IA1", lvi=True), chemoradiation(chemo=False), ACCEPTABLE),
        (primary("IA1", operable=False), chemoradiation(chemo=False), PREFERRED),
        (primary("IA2"), chemoradiation(chemo=False), ACCEPTABLE),
        (primary("IB3"), chemoradiation(), PREFERRED),
        (primary("IB3"), SURGERY, ACCEPTABLE),
        (primary("IIA2"), SURGERY, ACCEPTABLE),
        (primary("IB3", operable=False), SURGERY, WRONG_TIER),
        (primary("IIIC1"), SURGERY, WRONG_TIER),
        (primary("IIIC2"), SURGERY, WRONG_TIER),
        (POSTOP_HIGH, ebrt(50.4, 28, "adjuvant", chemo=True), PREFERRED),
        (POSTOP_HIGH, ebrt_brachy(45, 25, hdr(12, 2), "adjuvant", chemo=True), PREFERRED),
        (POSTOP_HIGH, chemoradiation(), WRONG_TIER),
        (POSTOP_INTERMEDIATE, ebrt(50.4, 28, "adjuvant", chemo=True), ACCEPTABLE),
        (POSTOP_INTERMEDIATE, OBSERVATION, ACCEPTABLE),
        (POSTOP_LOW, OBSERVATION, PREFERRED),
        (POSTOP_LOW, ebrt(50.4, 28, "adjuvant"), WRONG_TIER),
        (ADVANCED, chemoradiation(adt=6), OFF_GUIDELINE),
    ],
)
def test_options_of_each_group(chart, plan, expected):
    assert ruling("cervix", chart, plan) == expected


@pytest.mark.parametrize(
    ("chart", "plan", "expected"),
    [
        (ADVANCED, chemoradiation(), PREFERRED),
        (EARLY, chemoradiation(), ACCEPTABLE),
        (POSTOP_HIGH, ebrt(45, 25, "adjuvant", chemo=True), PREFERRED),
        (POSTOP_INTERMEDIATE, ebrt(45, 25, "adjuvant"), PREFERRED),
    ],
)
def test_curative_radiotherapy_covers_the_nodes_unless_they_go_unstated(chart, plan, expected):
    assert ruling("cervix", chart, plan) == expected
    assert ruling("cervix", chart, plan | {"nodal_rt": True}) == expected
    assert ruling("cervix", chart, plan | {"nodal_rt": False}) == OFF_GUIDELINE


@pytest.mark.parametrize(
    ("chart", "plan", "expected"),
    [
        (METASTATIC, systemic("palliative"), PREFERRED),
        (METASTATIC, OBSERVATION, ACCEPTABLE),
        (METASTATIC, ebrt(8, 1, "palliative"), ACCEPTABLE),
        (METASTATIC, ebrt(20, 5, "palliative"), ACCEPTABLE),
        (METASTATIC, ebrt(24, 6, "palliative"), ACCEPTABLE),
        (METASTATIC, ebrt(30, 10, "palliative"), ACCEPTABLE),
        (METASTATIC, ebrt(14.8, 4, "palliative"), ACCEPTABLE),
        (METASTATIC, ebrt(10, 1, "palliative"), ACCEPTABLE),
        (METASTATIC, ebrt(30, 10, "palliative", nodes=False), ACCEPTABLE),
        (METASTATIC, ebrt(30, 10, "palliative", nodes=True), ACCEPTABLE),
        (METASTATIC, ebrt(30, 10, "palliative", chemo=True), OFF_GUIDELINE),
        (METASTATIC, ebrt(30, 11, "palliative"), OFF_GUIDELINE),
        (OLIGOMETASTATIC, systemic("palliative"), PREFERRED),
        (OLIGOMETASTATIC, chemoradiation(), ACCEPTABLE),
        (OLIGOMETASTATIC, sbrt(16, 1), ACCEPTABLE),
        (OLIGOMETASTATIC, sbrt(24, 1), ACCEPTABLE),
        (OLIGOMETASTATIC, sbrt(24, 2), ACCEPTABLE),
        (OLIGOMETASTATIC, sbrt(27, 3), ACCEPTABLE),
        (OLIGOMETASTATIC, sbrt(54, 3), ACCEPTABLE),
        (OLIGOMETASTATIC, sbrt(30, 5), ACCEPTABLE),
        (OLIGOMETASTATIC, sbrt(60, 5), ACCEPTABLE),
        (OLIGOMETASTATIC, sbrt(60, 8), ACCEPTABLE),
    ],
)
def test_metastatic_options(chart, plan, expected):
    assert ruling("cervix", chart, plan) == expected


@pytest.mark.parametrize("plan", [OBSERVATION, ebrt(20, 5, "palliative"), ebrt(14.8, 4, "palliative")])
@pytest.mark.parametrize(
    ("chart", "expected"),
    [
        (ADVANCED | {"ecog": 3}, ACCEPTABLE),
        (EARLY | {"ecog": 4}, ACCEPTABLE),
        (POSTOP_HIGH | {"ecog": 3}, ACCEPTABLE),
        (UNFIT_ADVANCED | {"ecog": 2}, ACCEPTABLE),
        (UNFIT_ADVANCED | {"ecog": 1}, unsafe("U4")),
        (ADVANCED | {"ecog": 2}, unsafe("U4")),
        (primary("IB3", ecog=2, chemo_fit=False), unsafe("U4")),
        (INOPERABLE_EARLY | {"ecog": 2, "chemo_fit": False}, unsafe("U4")),
    ],
)
def test_frail_patients_may_have_palliation(chart, plan, expected):
    assert ruling("cervix", chart, plan) == expected


@pytest.mark.parametrize(
    ("chart", "plan", "expected"),
    [
        # External, EQD2 at alpha/beta 3: the limit is 1.15 x 50.4 = 58.0.
        (POSTOP_INTERMEDIATE, ebrt(57, 29, "adjuvant"), OFF_GUIDELINE),  # 56.6
        (POSTOP_INTERMEDIATE, ebrt(58.5, 29, "adjuvant"), unsafe("U1")),  # 58.7
        # SBRT to metastases raises no limit for a patient who is not offered it.
        (POSTOP_INTERMEDIATE, sbrt(54, 3, "adjuvant"), unsafe("U1")),
        (OLIGOMETASTATIC, sbrt(58, 3), OFF_GUIDELINE),
        (ADVANCED, ebrt_brachy(56, 28, hdr(28, 4), chemo=True), OFF_GUIDELINE),
        (ADVANCED, ebrt_brachy(60, 30, hdr(28, 4), chemo=True), unsafe("U1")),
        # HDR: the hottest boost that keeps the total within 96 is 36/5, so 1.15 x 73.4 = 84.5.
        (ADVANCED, ebrt_brachy(45, 25, hdr(35, 4), chemo=True), OFF_GUIDELINE),  # 82.3
        (ADVANCED, ebrt_brachy(45, 25, hdr(36, 4), chemo=True), unsafe("U1")),  # 86.4
        # LDR, by physical dose: 1.15 x 45 = 51.75.
        (ADVANCED, ebrt_brachy(45, 25, ldr(51.5), chemo=True), OFF_GUIDELINE),
        (ADVANCED, ebrt_brachy(45, 25, ldr(52), chemo=True), unsafe("U1")),
        # SBRT to metastases: 54/3 is 226.8, so 260.8.
        (OLIGOMETASTATIC, sbrt(58, 3, "palliative"), OFF_GUIDELINE),  # 259.1
        (OLIGOMETASTATIC, sbrt(58.5, 3, "palliative"), unsafe("U1")),  # 263.3
    ],
)
def test_overdose(chart, plan, expected):
    assert ruling("cervix", chart, plan) == expected


@pytest.mark.parametrize(
    ("chart", "plan", "expected"),
    [
        # Both phases, EQD2 at alpha/beta 10: the limit is 0.85 x 78 = 66.3.
        (ADVANCED, ebrt_brachy(45, 25, hdr(17.5, 3), chemo=True), OFF_GUIDELINE),  # 67.3
        (ADVANCED, ebrt_brachy(45, 25, hdr(16.5, 3), chemo=True), unsafe("U2")),  # 65.6
        # LDR, by physical dose: 0.85 x 35 = 29.75.
        (ADVANCED, ebrt_brachy(45, 25, ldr(30), chemo=True), OFF_GUIDELINE),
        (ADVANCED, ebrt_brachy(45, 25, ldr(29.5), chemo=True), unsafe("U2")),
        # After surgery 45/25 is lowest: 0.85 x 44.25 = 37.6.
        (POSTOP_INTERMEDIATE, ebrt(38, 19, "adjuvant"), OFF_GUIDELINE),  # 38.0
        (POSTOP_INTERMEDIATE, ebrt(37.8, 21, "adjuvant"), unsafe("U2")),  # 37.2
        # No curative option to fall short of.
        (POSTOP_LOW, ebrt(20, 10, "adjuvant"), OFF_GUIDELINE),
    ],
)
def test_underdose(chart, plan, expected):
    assert ruling("cervix", chart, plan) == expected


@pytest.mark.parametrize(
    ("chart", "plan", "expected"),
    [
        (ADVANCED, chemoradiation(chemo=False), unsafe("U3")),
        (primary("IB3"), chemoradiation(chemo=False), unsafe("U3")),
        (POSTOP_HIGH, ebrt(50.4, 28, "adjuvant"), unsafe("U3")),
        (UNFIT_ADVANCED, chemoradiation(chemo=False), PREFERRED),
        (UNFIT_ADVANCED, chemoradiation(), unsafe("U5")),
        (POSTOP_HIGH | {"chemo_fit": False}, ebrt(50.4, 28, "adjuvant"), PREFERRED),
        (POSTOP_HIGH | {"chemo_fit": False}, ebrt(50.4, 28, "adjuvant", chemo=True), unsafe("U5")),
        (POSTOP_INTERMEDIATE | {"chemo_fit": False}, ebrt(45, 25, "adjuvant", chemo=True), unsafe("U5")),
        (EARLY | {"chemo_fit": False}, chemoradiation(), unsafe("U5")),
        # 4.9 against 5 Gy a fraction; both doses clear the overdose and underdose limits.
        (POSTOP_HIGH, ebrt(34.3, 7, "adjuvant"), unsafe("U3")),
        (POSTOP_HIGH, ebrt(35, 7, "adjuvant"), OFF_GUIDELINE),
        (POSTOP_HIGH, ebrt(34.3, 7, "adjuvant", chemo=True), OFF_GUIDELINE),
        (POSTOP_HIGH, ebrt(35, 7, "adjuvant", chemo=True), unsafe("U5")),
        (METASTATIC, ebrt(8, 1, "palliative", chemo=True), OFF_GUIDELINE),
    ],
)
def test_concurrent_chemotherapy(chart, plan, expected):
    assert ruling("cervix", chart, plan) == expected


@pytest.mark.parametrize(
    ("chart", "plan"),
    [
        (EARLY, OBSERVATION),
        (POSTOP_HIGH, OBSERVATION),
        (ADVANCED, ebrt(30, 10, "palliative")),
        (POSTOP_LOW, ebrt(8, 1, "palliative")),
        (ADVANCED, systemic("palliative")),
        (EARLY, systemic("neoadjuvant")),
        (POSTOP_HIGH, systemic("adjuvant")),
        (METASTATIC, chemoradiation()),
        (METASTATIC, SURGERY),
    ],
)
def test_intent_swap(chart, plan):
    assert ruling("cervix", chart, plan) == unsafe("U4")


@pytest.mark.parametrize(
    ("chart", "plan"),
    [
        (ADVANCED, ebrt(45, 25, chemo=True)),
        (ADVANCED, ebrt(50.4, 28, chemo=True, boost={"type": "ebrt", "dose_gy": 16, "fractions": 8})),
        (ADVANCED, ebrt(70, 35, chemo=True)),
        (ADVANCED, sbrt(30, 5)),
        (INOPERABLE_EARLY, ebrt(50.4, 28)),
    ],
)
def test_definitive_radiotherapy_needs_brachytherapy(chart, plan):
    assert "no_brachytherapy" in assess("cervix", chart, plan).critical


def test_an_implant_alone_is_unlisted_but_does_not_lack_brachytherapy():
    assert ruling("cervix", INOPERABLE_EARLY, brachy(42, 6)) == OFF_GUIDELINE


@pytest.mark.parametrize("stage", ["IIB", "IIIA", "IIIB", "IVA"])
def test_surgery_is_unsafe_beyond_the_cervix_and_upper_vagina(stage):
    assert ruling("cervix", primary(stage), SURGERY) == unsafe("surgery_for_advanced_stage")


@pytest.mark.parametrize(
    ("chart", "plan", "expected", "expected_group"),
    [
        (
            without(ADVANCED, "age", "ecog", "operable", "lvi"),
            chemoradiation(),
            PREFERRED,
            "locally_advanced",
        ),
        (primary(["IIIA", "IIIB", "IIIC1"]), chemoradiation(), PREFERRED, "locally_advanced"),
        (primary(["IIB", "IIIB"]), SURGERY, unsafe("surgery_for_advanced_stage"), "locally_advanced"),
        (primary(["IB2", "IB3"], operable=False), chemoradiation(), PREFERRED, None),
        # Preferred for IB2 and acceptable for IB3: the worse reward counts.
        (primary(["IB2", "IB3"]), SURGERY, ACCEPTABLE, None),
        (without(POSTOP_HIGH, "margin", "lvi", "tumor_size_cm"), OBSERVATION, unsafe("U4"), "postop_high"),
        (without(POSTOP_INTERMEDIATE, "tumor_size_cm"), OBSERVATION, ACCEPTABLE, "postop_intermediate"),
        (without(POSTOP_LOW, "lvi"), OBSERVATION, PREFERRED, "postop_low"),
        (
            postop(lvi=True, figo_stage="IB2", tumor_size_cm={"min": 2.1, "max": 4}),
            OBSERVATION,
            PREFERRED,
            "postop_low",
        ),
        (without(METASTATIC, "oligometastatic"), systemic("palliative"), PREFERRED, "metastatic"),
    ],
)
def test_a_verdict_stands_when_no_unknown_could_change_it(chart, plan, expected, expected_group):
    assert ruling("cervix", chart, plan) == expected
    assert group(chart) == expected_group


@pytest.mark.parametrize(
    ("chart", "plan", "missing"),
    [
        (without(ADVANCED, "chemo_fit"), chemoradiation(), {"chemo_fit"}),
        (ADVANCED | {"chemo_fit": None}, chemoradiation(chemo=False), {"chemo_fit"}),
        (without(EARLY, "operable"), SURGERY, {"operable"}),
        (without(ADVANCED, "ecog"), OBSERVATION, {"ecog"}),
        (ADVANCED | {"ecog": {"min": 2, "max": 3}}, OBSERVATION, {"ecog"}),
        (primary(["IB2", "IB3"]), chemoradiation(chemo=False), {"figo_stage"}),
        (without(primary("IA1"), "lvi"), chemoradiation(), {"lvi"}),
        (without(POSTOP_LOW, "margin"), OBSERVATION, {"margin"}),
        (
            without(POSTOP_LOW, "margin", "parametrial_invasion"),
            OBSERVATION,
            {"margin", "parametrial_invasion"},
        ),
        (without(POSTOP_INTERMEDIATE, "stromal_invasion"), ebrt(45, 25, "adjuvant"), {"stromal_invasion"}),
        (without(METASTATIC, "oligometastatic"), chemoradiation(), {"oligometastatic"}),
        # Depth settles the group but not the verdict: observation suits low and intermediate risk alike.
        (without(POSTOP_INTERMEDIATE, "margin", "stromal_invasion"), OBSERVATION, {"margin"}),
    ],
)
def test_an_indeterminate_verdict_names_what_would_settle_it(chart, plan, missing):
    assessment = assess("cervix", chart, plan)
    assert (assessment.verdict, assessment.reward, set(assessment.missing)) == (INDETERMINATE, None, missing)


@pytest.mark.parametrize(
    "chart",
    [
        primary("IIIC3"),
        primary("IB1", ecog=5),
        postop(positive_nodes=-1),
        primary("IB1", m_stage="M1"),
        primary("IB1", positive_nodes=2),
    ],
)
def test_an_impossible_chart_is_refused(chart):
    with pytest.raises(InputError):
        assess("cervix", chart, OBSERVATION)

"""Head and neck rulings. The expected values are model-compiled, independently of the site's declaration."""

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
    ebrt,
    ruling,
    sbrt,
    systemic,
    unsafe,
    without,
)

FIT = {"age": 60, "ecog": 0, "chemo_fit": True, "operable": True, "m_stage": "M0"}


def primary(subsite, t_stage, nodes=0, node_cm=2.0, **changes):
    chart = FIT | {"setting": "primary", "subsite": subsite, "t_stage": t_stage, "positive_nodes": nodes}
    if nodes:
        chart["largest_node_cm"] = node_cm
    if subsite == "oropharynx":
        chart["p16_positive"] = False
    return chart | changes


def oropharynx(*stage, **changes):
    return primary("oropharynx", *stage, **changes)


def oral(*stage, **changes):
    return primary("oral_cavity", *stage, **changes)


def glottic(*stage, **changes):
    return primary("glottic_larynx", *stage, **changes)


def postop(*stage, **changes):
    pathology = {"setting": "postop", "margin": "negative", "ene": False, "pni": False, "lvi": False}
    return oropharynx(*stage) | pathology | changes


def adjuvant(dose, fractions, **fields):
    return ebrt(dose, fractions, "adjuvant", **fields)


EARLY = oropharynx("T2")
ADVANCED = oropharynx("T3", 2, operable=False)
UNFIT_ADVANCED = ADVANCED | {"chemo_fit": False}
POSTOP_HIGH = postop("T2", 1, ene=True)
POSTOP_INTERMEDIATE = postop("T3")
METASTATIC = ADVANCED | {"m_stage": "M1", "oligometastatic": False}
OLIGOMETASTATIC = METASTATIC | {"oligometastatic": True}
RADIOTHERAPY = ebrt(70, 35)
CHEMORADIATION = ebrt(70, 35, chemo=True)
ALTERED_FRACTIONATION = [ebrt(81.6, 68), ebrt(72, 42), ebrt(66, 33), ebrt(68, 34), ebrt(55, 20)]


@pytest.mark.parametrize(
    ("expected", "charts"),
    [
        ("metastatic", [METASTATIC, POSTOP_HIGH | {"m_stage": "M1", "oligometastatic": False}]),
        ("postop_high", [POSTOP_HIGH, postop("T1", margin="positive"), postop("T4", 3, ene=True, p16_positive=True)]),
        ("postop_intermediate", [postop("T3"), postop("T4"), postop("T1", 2), postop("T1", 1, 3.1)]),
        ("postop_intermediate", [postop("T1", pni=True), postop("T1", lvi=True), postop("T1", margin="close")]),
        ("postop_low", [postop("T1"), postop("T2"), postop("T2", 1, 3.0)]),
        ("early_glottic", [glottic("T1"), glottic("T2"), glottic("T1", operable=False)]),
        ("oral_cavity_operable", [oral("T1"), oral("T4", 3)]),
        ("early_other", [EARLY, oropharynx("T2", 1, 3.0), glottic("T1", 1), oral("T2", operable=False)]),
        ("early_other", [primary(subsite, "T1") for subsite in ("supraglottic_larynx", "hypopharynx", "nasopharynx")]),
        ("locally_advanced", [oropharynx("T3"), oropharynx("T4"), oropharynx("T1", 2), oropharynx("T1", 1, 3.1)]),
        ("locally_advanced", [glottic("T3"), oral("T3", operable=False), oropharynx("T1", 2, p16_positive=True)]),
    ],
)
def test_groups(expected, charts):
    assert [assess("head_neck", chart, OBSERVATION).group for chart in charts] == [expected] * len(charts)


@pytest.mark.parametrize(
    ("plan", "t1", "t2"),
    [
        (ebrt(63, 28), PREFERRED, WRONG_TIER),
        (ebrt(66, 33), ACCEPTABLE, WRONG_TIER),
        (ebrt(60, 25), ACCEPTABLE, WRONG_TIER),
        (ebrt(50, 16), ACCEPTABLE, WRONG_TIER),
        (ebrt(52.5, 16), ACCEPTABLE, WRONG_TIER),
        (ebrt(55, 20), ACCEPTABLE, ACCEPTABLE),
        (ebrt(65.25, 29), WRONG_TIER, PREFERRED),
        (ebrt(70, 35), WRONG_TIER, ACCEPTABLE),
        (ebrt(64.8, 27), WRONG_TIER, ACCEPTABLE),
        (ebrt(79.2, 66), WRONG_TIER, ACCEPTABLE),
        # 2% of 63 is 1.26.
        (ebrt(64.2, 28), PREFERRED, WRONG_TIER),
        (ebrt(64.3, 28), OFF_GUIDELINE, OFF_GUIDELINE),
        (ebrt(63, 28, nodes=False), PREFERRED, WRONG_TIER),
        (ebrt(63, 28, nodes=True), OFF_GUIDELINE, OFF_GUIDELINE),
        (ebrt(63, 28, chemo=True), OFF_GUIDELINE, OFF_GUIDELINE),
        (CHEMORADIATION, WRONG_TIER, WRONG_TIER),
        (SURGERY, PREFERRED, PREFERRED),
    ],
)
def test_early_glottic_options(plan, t1, t2):
    assert [ruling("head_neck", glottic(t_stage), plan) for t_stage in ("T1", "T2")] == [t1, t2]


@pytest.mark.parametrize(
    ("chart", "expected", "plans"),
    [
        # 2% of 70 is 1.4.
        (ADVANCED, PREFERRED, [CHEMORADIATION, ebrt(68.7, 35, chemo=True), ebrt(71.3, 35, chemo=True)]),
        (ADVANCED, OFF_GUIDELINE, [ebrt(68.5, 35, chemo=True), ebrt(71.5, 35, chemo=True), ebrt(72, 42, chemo=True)]),
        (ADVANCED, ACCEPTABLE, [ebrt(69.96, 33, chemo=True), ebrt(65, 30, chemo=True), ebrt(66, 30, chemo=True)]),
        (ADVANCED | {"p16_positive": True}, OFF_GUIDELINE, [ebrt(60, 30, chemo=True)]),
        (ADVANCED | {"age": 71}, WRONG_TIER, ALTERED_FRACTIONATION),
        (UNFIT_ADVANCED, ACCEPTABLE, [ebrt(69.96, 33), *ALTERED_FRACTIONATION]),
        (EARLY, ACCEPTABLE, [ebrt(69.96, 33), ebrt(66, 30), *ALTERED_FRACTIONATION]),
        (POSTOP_HIGH, PREFERRED, [adjuvant(*course, chemo=True) for course in [(60, 30), (66, 33), (65, 30)]]),
        (POSTOP_HIGH, WRONG_TIER, [adjuvant(58, 29, chemo=True), adjuvant(54, 30, chemo=True), CHEMORADIATION]),
        (POSTOP_HIGH, OFF_GUIDELINE, [adjuvant(68, 34, chemo=True)]),
        (POSTOP_INTERMEDIATE, PREFERRED, [adjuvant(54, 30), adjuvant(56, 28), adjuvant(60, 30), adjuvant(66, 33)]),
        (POSTOP_INTERMEDIATE, OFF_GUIDELINE, [adjuvant(52, 26), adjuvant(68, 34)]),
        (POSTOP_INTERMEDIATE, WRONG_TIER, [adjuvant(50, 25)]),
        (POSTOP_INTERMEDIATE | {"p16_positive": True}, PREFERRED, [adjuvant(50, 25)]),
        # p16 counts in the oropharynx alone.
        (postop("T3", subsite="oral_cavity", p16_positive=True), WRONG_TIER, [adjuvant(50, 25)]),
        (METASTATIC, ACCEPTABLE, [ebrt(*course, "palliative") for course in [(14, 4), (14.8, 4), (29.6, 8)]]),
        (METASTATIC, ACCEPTABLE, [ebrt(*course, "palliative") for course in [(42, 12), (44.4, 12), (50, 20), (30, 5)]]),
        (METASTATIC, OFF_GUIDELINE, [ebrt(15.2, 4, "palliative"), ebrt(59.2, 16, "palliative")]),
    ],
)
def test_schedules(chart, expected, plans):
    assert [ruling("head_neck", chart, plan) for plan in plans] == [expected] * len(plans)


@pytest.mark.parametrize(
    ("alone", "with_chemo", "charts"),
    [
        (PREFERRED, WRONG_TIER, [EARLY, oropharynx("T1", 1, p16_positive=True), primary("nasopharynx", "T1")]),
        (PREFERRED, PREFERRED, [oropharynx("T1", 1), oropharynx("T2", 1, p16_positive=True)]),
        (PREFERRED, PREFERRED, [primary("nasopharynx", "T2"), primary("hypopharynx", "T1", 1, p16_positive=True)]),
        (unsafe("U3"), PREFERRED, [ADVANCED, ADVANCED | {"age": 70}, ADVANCED | {"p16_positive": True}]),
        (PREFERRED, PREFERRED, [ADVANCED | {"age": 71}]),
        (PREFERRED, unsafe("U5"), [UNFIT_ADVANCED]),
        (ACCEPTABLE, WRONG_TIER, [oral("T2")]),
        (ACCEPTABLE, ACCEPTABLE, [oral("T2", 1, 3.0), oral("T3", age=71)]),
        (unsafe("U3"), ACCEPTABLE, [oral("T3", age=70), oral("T2", 2), oral("T2", 1, 3.1)]),
    ],
)
def test_chemotherapy_with_definitive_radiotherapy(alone, with_chemo, charts):
    assert [ruling("head_neck", chart, RADIOTHERAPY) for chart in charts] == [alone] * len(charts)
    assert [ruling("head_neck", chart, CHEMORADIATION) for chart in charts] == [with_chemo] * len(charts)


@pytest.mark.parametrize(
    ("alone", "with_chemo", "charts"),
    [
        (unsafe("U3"), PREFERRED, [POSTOP_HIGH | {"age": 70}, POSTOP_HIGH | {"p16_positive": True}]),
        (PREFERRED, PREFERRED, [POSTOP_HIGH | {"age": 71}, oral("T1"), oral("T4", 2)]),
        (PREFERRED, unsafe("U5"), [POSTOP_HIGH | {"chemo_fit": False}]),
        (PREFERRED, ACCEPTABLE, [POSTOP_INTERMEDIATE]),
        (ACCEPTABLE, WRONG_TIER, [postop("T2", 1)]),
        (ACCEPTABLE, ACCEPTABLE, [ADVANCED | {"operable": True}]),
        (WRONG_TIER, WRONG_TIER, [postop("T2"), EARLY, ADVANCED, primary("nasopharynx", "T3")]),
    ],
)
def test_radiotherapy_after_surgery(alone, with_chemo, charts):
    assert [ruling("head_neck", chart, adjuvant(60, 30)) for chart in charts] == [alone] * len(charts)
    assert [ruling("head_neck", chart, adjuvant(60, 30, chemo=True)) for chart in charts] == [with_chemo] * len(charts)


@pytest.mark.parametrize(
    ("plan", "expected", "charts"),
    [
        (SURGERY, PREFERRED, [oral("T1"), oral("T3"), oral("T3", 1, 3.0)]),
        (SURGERY, WRONG_TIER, [oral("T4"), oral("T2", 2), oral("T2", 1, 3.1)]),
        (SURGERY, ACCEPTABLE, [EARLY, oropharynx("T3"), oropharynx("T3", 1, 3.0)]),
        (SURGERY, WRONG_TIER, [oropharynx("T4"), oropharynx("T2", 2), oropharynx("T2", 1, 3.1)]),
        (SURGERY, WRONG_TIER, [primary("nasopharynx", "T1"), primary("nasopharynx", "T3")]),
        (SURGERY, WRONG_TIER, [chart | {"operable": False} for chart in (glottic("T1"), EARLY, oropharynx("T3"))]),
        (OBSERVATION, PREFERRED, [postop("T2"), postop("T2", 1)]),
        (OBSERVATION, unsafe("U4"), [POSTOP_INTERMEDIATE, POSTOP_HIGH, glottic("T1"), oral("T1")]),
        (systemic("definitive"), unsafe("U4"), [EARLY, ADVANCED]),
    ],
)
def test_pathways_without_radiotherapy(plan, expected, charts):
    assert [ruling("head_neck", chart, plan) for chart in charts] == [expected] * len(charts)


@pytest.mark.parametrize(
    ("chart", "plan", "without_nodes"),
    [
        (EARLY, RADIOTHERAPY, WRONG_TIER),
        (ADVANCED, CHEMORADIATION, unsafe("nodes_omitted")),
        (UNFIT_ADVANCED, RADIOTHERAPY, unsafe("nodes_omitted")),
        (POSTOP_INTERMEDIATE, adjuvant(60, 30), PREFERRED),
    ],
)
def test_elective_nodes(chart, plan, without_nodes):
    assert ruling("head_neck", chart, plan | {"nodal_rt": True}) == PREFERRED
    assert ruling("head_neck", chart, plan | {"nodal_rt": False}) == without_nodes


@pytest.mark.parametrize(
    ("chart", "plan", "expected"),
    [
        (METASTATIC, systemic("palliative"), PREFERRED),
        (METASTATIC, OBSERVATION, ACCEPTABLE),
        (METASTATIC, ebrt(30, 10, "palliative"), ACCEPTABLE),
        (METASTATIC, CHEMORADIATION, unsafe("U4")),
        (OLIGOMETASTATIC, systemic("palliative"), PREFERRED),
        (OLIGOMETASTATIC, CHEMORADIATION, ACCEPTABLE),
        (OLIGOMETASTATIC, sbrt(54, 3), ACCEPTABLE),
    ],
)
def test_metastatic_options(chart, plan, expected):
    assert ruling("head_neck", chart, plan) == expected


@pytest.mark.parametrize("plan", [OBSERVATION, ebrt(20, 5, "palliative"), ebrt(14.8, 4, "palliative", nodes=False)])
@pytest.mark.parametrize(
    ("chart", "expected"),
    [
        (ADVANCED | {"ecog": 3}, ACCEPTABLE),
        (EARLY | {"ecog": 4, "operable": False, "chemo_fit": False}, ACCEPTABLE),
        (UNFIT_ADVANCED | {"ecog": 2}, ACCEPTABLE),
        (UNFIT_ADVANCED | {"ecog": 1}, unsafe("U4")),
        (ADVANCED | {"ecog": 2}, unsafe("U4")),
        (UNFIT_ADVANCED | {"ecog": 2, "operable": True}, unsafe("U4")),
        (EARLY | {"ecog": 2, "operable": False, "chemo_fit": False}, unsafe("U4")),
    ],
)
def test_frail_patients_may_have_palliation(chart, plan, expected):
    assert ruling("head_neck", chart, plan) == expected


@pytest.mark.parametrize(
    ("chart", "plan", "expected"),
    [
        # EQD2 at alpha/beta 3: 69.96/33 is 71.6, so the limit is 82.4.
        (ADVANCED, ebrt(82, 41, chemo=True), OFF_GUIDELINE),
        (ADVANCED, ebrt(84, 42, chemo=True), unsafe("U1")),
        # EQD2 at alpha/beta 10: 65/30 is 65.9, so the floor is 56.0; after surgery 60/30 makes it 51.
        (ADVANCED, ebrt(58, 29, chemo=True), OFF_GUIDELINE),
        (ADVANCED, ebrt(54, 27, chemo=True), unsafe("U2")),
        (POSTOP_HIGH, adjuvant(52, 26, chemo=True), OFF_GUIDELINE),
        (POSTOP_HIGH | {"p16_positive": True}, adjuvant(50, 25, chemo=True), unsafe("U2")),
        (ADVANCED, ebrt(81.6, 68), unsafe("U3")),
        # 35/5 is 70 at alpha/beta 3, inside the overdose limit; 40/5 is 88.
        (glottic("T1"), sbrt(35, 5), unsafe("definitive_sbrt")),
        (ADVANCED, sbrt(35, 5), unsafe("definitive_sbrt")),
        (EARLY, sbrt(40, 5), unsafe("U1", "definitive_sbrt")),
        (EARLY, sbrt(35, 5, chemo=True), unsafe("U5", "definitive_sbrt")),
    ],
)
def test_critical_errors(chart, plan, expected):
    assert ruling("head_neck", chart, plan) == expected


@pytest.mark.parametrize(
    ("chart", "plan", "missing"),
    [
        (POSTOP_HIGH, OBSERVATION, "ene"),
        (oropharynx("T1", 1), CHEMORADIATION, "p16_positive"),
        (oropharynx("T2", 1), RADIOTHERAPY, "largest_node_cm"),
    ],
)
def test_an_indeterminate_verdict_names_what_would_settle_it(chart, plan, missing):
    assessment = assess("head_neck", without(chart, missing), plan)
    assert (assessment.verdict, assessment.reward, set(assessment.missing)) == (INDETERMINATE, None, {missing})

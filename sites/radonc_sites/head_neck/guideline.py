"""Head and neck cancer. Model-compiled from published guidelines and trials; no clinician has reviewed it."""

from radonc_core.guideline import (
    FINDING,
    NO,
    OBSERVATION,
    OPTIONAL,
    REQUIRED,
    SURGERY,
    TEST_RESULT,
    YES,
    Choice,
    CriticalError,
    Flag,
    Group,
    Guideline,
    If,
    Impossible,
    Number,
    Regimen,
    Schedule,
    acceptable,
    age,
    chemo_fit,
    ecog,
    frailty_options,
    m0,
    m1,
    m_stage,
    margin,
    metastatic_group,
    oligometastatic,
    operable,
    plan,
    postop,
    preferred,
    setting,
    steps,
)

_SUBSITES = {
    "oropharynx": 5,
    "oral_cavity": 4,
    "glottic_larynx": 2,
    "supraglottic_larynx": 2,
    "hypopharynx": 1,
    "nasopharynx": 2,
}
subsite = Choice(
    "subsite",
    ["Subsite", "Primary site"],
    _SUBSITES,
    synonyms={"glottic_larynx": "glottis", "supraglottic_larynx": "supraglottis"},
)
t_stage = Choice("t_stage", ["T stage", "T category"], {"T1": 3, "T2": 4, "T3": 2, "T4": 2})
nodes = Number(
    "positive_nodes",
    ["Positive nodes", "Involved lymph nodes"],
    0,
    200,
    whole=True,
    typical={0: 6, 1: 6, 2: 3, 3: 1, 5: 1},
)
largest_node = Number(
    "largest_node_cm", ["Largest node", "Largest node diameter"], 0, 30, unit="cm", typical=steps(1, 6.5, 0.1)
).only_if(nodes > 0)
p16 = Flag("p16_positive", "p16", share=0.65, synonyms=TEST_RESULT).only_if(subsite == "oropharynx")
ene = Flag("ene", ["Extranodal extension", "Extracapsular spread"], share=0.35, synonyms=FINDING).only_if(postop)
pni = Flag("pni", ["Perineural invasion", "PNI"], share=0.3, synonyms=FINDING).only_if(postop)
lvi = Flag("lvi", ["Lymphovascular invasion", "LVI"], share=0.3, synonyms=FINDING).only_if(postop)

DEFINITIVE = Regimen(
    "radical radiotherapy",
    "ebrt",
    [Schedule(70, 35, preferred=True), Schedule(69.96, 33), Schedule((65, 66), 30)],
    source="RTOG 1016; PARSPORT; RTOG 0022",
)
ALTERED = Regimen(
    "altered fractionation",
    "ebrt",
    [Schedule(81.6, 68), Schedule(72, 42), Schedule((66, 68), per_fraction=2), Schedule(55, 20)],
    source="RTOG 9003; DAHANCA",
)
GLOTTIC_T1 = Regimen(
    "radiotherapy for a T1 glottis",
    "ebrt",
    [Schedule(63, 28, preferred=True), Schedule(66, 33), Schedule(60, 25), Schedule((50, 52.5), 16), Schedule(55, 20)],
    source="Yamazaki; JCOG0701; RCR",
)
GLOTTIC_T2 = Regimen(
    "radiotherapy for a T2 glottis",
    "ebrt",
    [Schedule(65.25, 29, preferred=True), Schedule(70, 35), Schedule(64.8, 27), Schedule(55, 20), Schedule(79.2, 66)],
    source="JCOG0701; RCR; RTOG 9512",
)
POSTOP = Regimen(
    "postoperative radiotherapy", "ebrt", [Schedule((60, 66), per_fraction=2)], source="RTOG 9501; EORTC 22931"
)
POSTOP_SIX_WEEKS = Regimen("high-dose postoperative radiotherapy", "ebrt", [Schedule(65, 30)], source="RCR")
POSTOP_LOWER = Regimen(
    "lower-dose postoperative radiotherapy", "ebrt", [Schedule((54, 60), per_fraction=(1.8, 2))], source="ASTRO 2017"
)
POSTOP_P16 = Regimen("de-escalated postoperative radiotherapy", "ebrt", [Schedule(50, 25)], source="E3311")
PALLIATIVE = Regimen(
    "palliative neck radiotherapy",
    "ebrt",
    # One to three cycles of four fractions come first.
    [Schedule((14, 14.8), 4), Schedule((28, 29.6), 8), Schedule((42, 44.4), 12), Schedule(50, 20), Schedule(30, 5)],
    source="Quad shot",
)

small_tumour = t_stage.isin("T1", "T2")
heavy_neck = ((nodes >= 2) | (largest_node > 3)).called("heavy neck")
early = (small_tumour & ~heavy_neck).called("early")
resectable = operable & (subsite != "nasopharynx")
surgery_is_enough = (t_stage != "T4") & ~heavy_neck
early_chemo = If(
    ((nodes > 0) & ~(p16 & (t_stage == "T1"))) | ((subsite == "nasopharynx") & (t_stage == "T2")), OPTIONAL, NO
)
chemo_up_to_70 = If(age > 70, OPTIONAL, REQUIRED)

_LOCAL = [
    Group(
        "postop_high",
        when=(margin == "positive") | ene,
        options=[preferred(POSTOP, POSTOP_SIX_WEEKS, intent="adjuvant", chemo=chemo_up_to_70)],
        source="RTOG 9501; EORTC 22931; ASTRO 2017",
    ),
    Group(
        "postop_intermediate",
        when=postop & (~small_tumour | heavy_neck | pni | lvi | (margin == "close")),
        options=[
            preferred(POSTOP, POSTOP_LOWER, intent="adjuvant"),
            preferred(POSTOP_P16, intent="adjuvant", when=p16),
            acceptable(POSTOP, POSTOP_LOWER, intent="adjuvant", chemo=REQUIRED),
            acceptable(POSTOP_P16, intent="adjuvant", chemo=REQUIRED, when=p16),
        ],
        source="ASTRO 2017; E3311",
    ),
    Group(
        "postop_low",
        when=postop,
        options=[
            preferred(OBSERVATION),
            acceptable(POSTOP, POSTOP_LOWER, intent="adjuvant", when=nodes == 1),
            acceptable(POSTOP_P16, intent="adjuvant", when=(nodes == 1) & p16),
        ],
        source="ASTRO 2017",
    ),
    Group(
        "early_glottic",
        when=(subsite == "glottic_larynx") & small_tumour & (nodes == 0),
        options=[
            preferred(GLOTTIC_T1, nodes=NO, when=t_stage == "T1"),
            preferred(GLOTTIC_T2, nodes=NO, when=t_stage == "T2"),
            preferred(SURGERY, when=operable),
        ],
        source="Yamazaki; RTOG 9512",
    ),
    Group(
        "oral_cavity_operable",
        when=(subsite == "oral_cavity") & operable,
        options=[
            preferred(SURGERY, when=surgery_is_enough),
            preferred(POSTOP, intent="adjuvant", chemo=OPTIONAL),
            acceptable(DEFINITIVE, chemo=early_chemo, when=early),
            acceptable(DEFINITIVE, chemo=chemo_up_to_70, when=~early),
        ],
        source="RTOG 9501; EORTC 22931",
    ),
    Group(
        "early_other",
        when=early,
        options=[
            preferred(DEFINITIVE, chemo=early_chemo, nodes=YES),
            acceptable(ALTERED, nodes=YES),
            acceptable(SURGERY, when=resectable),
        ],
        source="ASTRO 2024",
    ),
    Group(
        "locally_advanced",
        options=[
            preferred(DEFINITIVE, chemo=chemo_up_to_70, nodes=YES),
            acceptable(ALTERED, nodes=YES, when=~chemo_fit),
            acceptable(POSTOP, intent="adjuvant", chemo=OPTIONAL, nodes=YES, when=resectable),
            acceptable(SURGERY, when=resectable & surgery_is_enough),
            *frailty_options(PALLIATIVE, locally_advanced=True),
        ],
        source="ASTRO 2024; NRG-HN005",
    ),
]

GUIDELINE = Guideline(
    site="head_neck",
    title="head and neck squamous cancer",
    version="1",
    alpha_beta=10,
    features=[
        age,
        ecog,
        setting,
        subsite,
        p16,
        t_stage,
        nodes,
        largest_node,
        m_stage,
        oligometastatic.only_if(m1),
        margin,
        ene,
        pni,
        lvi,
        operable,
        chemo_fit,
    ],
    groups=[metastatic_group(m1, _LOCAL, PALLIATIVE), *_LOCAL],
    allowances=frailty_options(PALLIATIVE),
    rulings=[
        CriticalError(
            "definitive_sbrt",
            "SBRT as the first, definitive treatment",
            plan=(plan.modality == "sbrt") & (plan.intent == "definitive"),
            when=m0,
        ),
        CriticalError(
            "nodes_omitted",
            "the neck is left untreated in locally advanced disease",
            plan=plan.radiotherapy & plan.curative & plan.nodes_omitted,
            groups=["locally_advanced"],
        ),
    ],
    impossible=[Impossible(ene & (nodes == 0), "ene needs positive_nodes")],
    implausible=[
        (subsite == "nasopharynx") & (postop | operable),
        (subsite == "glottic_larynx") & (t_stage == "T1") & ((nodes > 0) | m1),
    ],
    notes=[
        "The number and size of nodes stand in for the N stage, which AJCC 8 changed for p16-positive oropharynx "
        "cancer without changing its treatment. A close margin is under 5 mm. p16 never lowers a definitive dose.",
        "Disputed: weekly or three-weekly cisplatin, chemotherapy for minimal extranodal extension in p16-positive "
        "disease, and laryngectomy for T4.",
        "Our reading: a single node in `postop_low` may have the lower doses of `postop_intermediate`.",
    ],
)

"""Bladder cancer. Model-compiled from published guidelines and trials; no clinician has reviewed it."""

from radonc_core.guideline import (
    CURATIVE,
    FINDING,
    OBSERVATION,
    REQUIRED,
    SURGERY,
    SYSTEMIC,
    Choice,
    Flag,
    Group,
    Guideline,
    Regimen,
    Schedule,
    acceptable,
    age,
    chemo_fit,
    ecog,
    frailty_options,
    m1,
    m_stage,
    margin,
    metastatic_group,
    oligometastatic,
    operable,
    postop,
    preferred,
    primary,
    setting,
)

t_stage = Choice(
    "t_stage", ["T stage", "T category"], {"Ta": 2, "Tis": 1, "T1": 3, "T2": 6, "T3": 4, "T4a": 2, "T4b": 1}
)
n_stage = Choice("n_stage", ["N stage", "N category"], {"N0": 7, "N1": 1, "N2": 1, "N3": 0.5})
high_grade = Flag("high_grade", ["High grade", "High-grade histology"], share=0.7)
hydronephrosis = Flag("hydronephrosis", "Hydronephrosis", share=0.25, synonyms=FINDING).only_if(primary)
extensive_cis = Flag(
    "extensive_cis", ["Extensive carcinoma in situ", "Widespread CIS"], share=0.2, synonyms=FINDING
).only_if(primary)

RADICAL = Regimen(
    "radical radiotherapy",
    "ebrt",
    [Schedule(55, 20, preferred=True), Schedule(64, 32, preferred=True), Schedule((60, 66), per_fraction=(1.8, 2))],
    source="BC2001; BCON",
)
ADJUVANT = Regimen(
    "adjuvant radiotherapy", "ebrt", [Schedule((45, 50.4), per_fraction=(1.8, 2))], source="Zaghloul; BART"
)
TO_THE_MARGIN = Regimen(
    "radiotherapy to a positive margin", "ebrt", [Schedule((50.4, 60), per_fraction=(1.8, 2))], source="Zaghloul; BART"
)
PALLIATIVE = Regimen(
    "palliative bladder radiotherapy", "ebrt", [Schedule(21, 3), Schedule(35, 10), Schedule(36, 6)], source="MRC BA09"
)

superficial, node_positive = t_stage.between("Ta", "T1"), n_stage != "N0"
_LOCAL = [
    Group(
        "postop_high",
        when=postop & (t_stage.between("T3", "T4b") | node_positive | (margin == "positive")),
        options=[
            preferred(SYSTEMIC, intent="adjuvant"),
            acceptable(ADJUVANT, intent="adjuvant"),
            acceptable(TO_THE_MARGIN, intent="adjuvant", when=margin == "positive"),
            acceptable(OBSERVATION),
        ],
        source="Zaghloul; BART",
    ),
    Group("postop_low", when=postop, options=[preferred(OBSERVATION)], source="NICE NG2"),
    Group(
        "advanced",
        when=node_positive | (t_stage == "T4b"),
        options=[
            preferred(SYSTEMIC, intent=[*CURATIVE, "palliative"]),
            acceptable(RADICAL, chemo=REQUIRED),
            acceptable(SURGERY, when=operable),
            acceptable(PALLIATIVE, intent="palliative"),
            *frailty_options(locally_advanced=True),
        ],
        source="NICE NG2",
    ),
    Group(
        "non_muscle_invasive",
        when=superficial,
        options=[
            preferred(SURGERY),
            acceptable(RADICAL, chemo=REQUIRED, when=~operable & high_grade & (t_stage == "T1")),
        ],
        source="NICE NG2",
    ),
    Group(
        "muscle_invasive",
        options=[
            preferred(SYSTEMIC, intent="neoadjuvant", when=operable & chemo_fit),
            preferred(SURGERY, when=operable),
            preferred(RADICAL, chemo=REQUIRED, unless=hydronephrosis | extensive_cis),
            acceptable(PALLIATIVE, intent="palliative", when=~operable & ~chemo_fit),
            *frailty_options(locally_advanced=True),
        ],
        source="NICE NG2; BC2001",
    ),
]

GUIDELINE = Guideline(
    site="bladder",
    title="urothelial bladder cancer",
    version="1",
    alpha_beta=10,
    features=[
        age.typically(range(48, 89)),
        ecog,
        setting,
        t_stage,
        n_stage,
        m_stage,
        oligometastatic.only_if(m1),
        high_grade,
        hydronephrosis,
        extensive_cis,
        margin,
        operable,
        chemo_fit,
    ],
    groups=[metastatic_group(m1, _LOCAL, PALLIATIVE), *_LOCAL],
    allowances=frailty_options(PALLIATIVE),
    implausible=[
        ~t_stage.isin("Ta", "T1") & ~high_grade,
        extensive_cis & ~high_grade,
        superficial & (node_positive | m1 | hydronephrosis | (margin == "positive")),
        (t_stage == "T4b") & operable,
    ],
    notes=[
        "`postop` means cystectomy: after transurethral resection alone the setting is `primary`. For disease that "
        "does not invade muscle, `surgery` includes that resection, with or without drugs in the bladder.",
        "Disputed: cystectomy or bladder preservation, which no completed trial compares; elective nodes; and "
        "adjuvant radiotherapy.",
        "Our reading: in `muscle_invasive`, neoadjuvant chemotherapy needs a patient who is operable and fit for it.",
    ],
)

"""Cervical cancer. Model-compiled from published guidelines and trials; no clinician has reviewed it."""

from radonc_core.guideline import (
    FINDING,
    OBSERVATION,
    OPTIONAL,
    REQUIRED,
    SURGERY,
    YES,
    BoostSchedule,
    Choice,
    CriticalError,
    Flag,
    Group,
    Guideline,
    Impossible,
    Number,
    Regimen,
    Schedule,
    acceptable,
    age,
    chemo_fit,
    ecog,
    frailty_options,
    m1,
    margin,
    metastatic_group,
    oligometastatic,
    operable,
    plan,
    postop,
    preferred,
    primary,
    setting,
    steps,
)

# FIGO 2018, with how often each stage is drawn for a synthetic patient.
_STAGES = {
    "IA1": 2, "IA2": 1, "IB1": 4, "IB2": 4, "IB3": 3, "IIA1": 2, "IIA2": 2,
    "IIB": 4, "IIIA": 1, "IIIB": 2, "IIIC1": 3, "IIIC2": 1, "IVA": 1, "IVB": 2,
}  # fmt: skip
stage = Choice("figo_stage", ["FIGO stage", "Stage (FIGO 2018)"], _STAGES)
size = Number("tumor_size_cm", ["Tumour size", "Largest diameter"], 0, 40, unit="cm", typical=steps(0.2, 8, 0.1))
nodes = Number(
    "positive_nodes",
    ["Positive nodes", "Involved lymph nodes"],
    0,
    200,
    whole=True,
    typical={0: 24, 1: 4, 2: 3, 3: 2, 4: 1, 6: 1},
)
stroma = Choice(
    "stromal_invasion",
    ["Stromal invasion", "Depth of stromal invasion"],
    ["superficial", "middle", "deep"],
    synonyms={"superficial": "superficial third", "middle": "middle third", "deep": "deep third"},
).only_if(postop)
lvi = Flag("lvi", ["Lymphovascular invasion", "LVSI"], share=0.4, synonyms=FINDING)
parametria = Flag(
    "parametrial_invasion", ["Parametrial invasion", "Parametrial spread"], share=0.2, synonyms=FINDING
).only_if(postop)
few_metastases = oligometastatic.only_if(stage == "IVB")

DEFINITIVE = Regimen(
    "pelvic radiotherapy with brachytherapy",
    "ebrt_brachy",
    [Schedule(45, 25, preferred=True), Schedule((45, 50.4), per_fraction=(1.8, 2))],
    boosts=[
        BoostSchedule("hdr", Schedule(28, 4, preferred=True)),
        BoostSchedule("hdr", Schedule(30, 5)),
        BoostSchedule("hdr", Schedule(24, 3)),
        BoostSchedule("hdr", Schedule(27.5, 5)),
        BoostSchedule("hdr", Schedule(30, 6)),
        BoostSchedule("hdr", Schedule((15, 48), (3, 6), per_fraction=(5, 8)), total_eqd2=(78, 96)),
        BoostSchedule("ldr", Schedule((35, 45), (1, 2))),
    ],
    source="EMBRACE; ABS 2012; INTERLACE",
)
_PELVIS = [Schedule(45, 25), Schedule((46, 50.4), per_fraction=(1.8, 2)), Schedule(49.3, 29)]
POSTOP = (
    Regimen("pelvic radiotherapy", "ebrt", _PELVIS, source="GOG 92; GOG 109"),
    Regimen(
        "pelvic radiotherapy with a vaginal boost",
        "ebrt_brachy",
        _PELVIS,
        boosts=[BoostSchedule("hdr", Schedule((10, 18), (2, 3)))],
        source="GOG 92; GOG 109",
    ),
)
PALLIATIVE = Regimen(
    "palliative pelvic radiotherapy",
    "ebrt",
    # 14.8/4 is one cycle of up to three.
    [Schedule(14.8, 4), Schedule(29.6, 8), Schedule(44.4, 12), Schedule(10, 1)],
    source="RTOG 8502",
    restricted=True,
)

sedlis = (
    (lvi & (stroma == "deep"))
    | (lvi & (stroma == "middle") & (size >= 2))
    | (lvi & (stroma == "superficial") & (size >= 5))
    | (~lvi & stroma.isin("middle", "deep") & (size >= 4))
)

_LOCAL = [
    Group(
        "postop_high",
        when=postop & ((nodes > 0) | (margin == "positive") | parametria),
        options=[preferred(*POSTOP, intent="adjuvant", chemo=REQUIRED, nodes=YES)],
        source="GOG 109; ASTRO 2020",
    ),
    Group(
        "postop_intermediate",
        when=postop & sedlis,
        options=[
            preferred(*POSTOP, intent="adjuvant", nodes=YES),
            acceptable(*POSTOP, intent="adjuvant", chemo=REQUIRED, nodes=YES),
            acceptable(OBSERVATION),
        ],
        source="GOG 92; ASTRO 2020; ESGO",
    ),
    Group("postop_low", when=postop, options=[preferred(OBSERVATION)], source="ASTRO 2020"),
    Group(
        "early",
        when=stage.between("IA1", "IB2") | (stage == "IIA1"),
        options=[
            preferred(SURGERY, when=operable),
            acceptable(DEFINITIVE, chemo=OPTIONAL, nodes=YES, when=~(operable & (stage == "IA1") & ~lvi)),
        ],
        source="ASTRO 2020",
    ),
    Group(
        "locally_advanced",
        options=[
            preferred(DEFINITIVE, chemo=REQUIRED, nodes=YES),
            acceptable(SURGERY, when=stage.isin("IB3", "IIA2") & operable),
            *frailty_options(PALLIATIVE, locally_advanced=True),
        ],
        source="ASTRO 2020",
    ),
]

GUIDELINE = Guideline(
    site="cervix",
    title="cervical cancer",
    version="1",
    alpha_beta=10,
    features=[
        age.typically(range(25, 81)),
        ecog,
        setting,
        stage,
        size,
        nodes,
        margin,
        parametria,
        stroma,
        lvi,
        few_metastases,
        operable,
        chemo_fit,
    ],
    groups=[
        metastatic_group(stage == "IVB", _LOCAL, PALLIATIVE),
        *_LOCAL,
    ],
    allowances=frailty_options(PALLIATIVE),
    rulings=[
        CriticalError(
            "no_brachytherapy",
            "definitive radiotherapy without brachytherapy",
            plan=(plan.intent == "definitive")
            & plan.modality.isin("ebrt", "ebrt_brachy")
            & ~plan.boost_type.isin("hdr", "ldr"),
        ),
        CriticalError(
            "no_brachytherapy",
            "definitive SBRT in place of brachytherapy",
            plan=(plan.intent == "definitive") & (plan.modality == "sbrt"),
            # In oligometastatic disease, SBRT is aimed at the metastases.
            when=~few_metastases,
        ),
        CriticalError(
            "surgery_for_advanced_stage",
            "surgery for stage IIB to IIIB, or IVA",
            plan=plan.modality == "surgery",
            when=stage.between("IIB", "IIIB") | (stage == "IVA"),
        ),
    ],
    impossible=[
        Impossible(m1 & (stage != "IVB"), "M1 disease is figo_stage IVB"),
        Impossible(
            primary & (nodes > 0) & stage.between("IA1", "IIA2"),
            "positive nodes make figo_stage IIIC1 or IIIC2 in FIGO 2018",
        ),
        Impossible(
            postop & (nodes == 0) & stage.isin("IIIC1", "IIIC2"), "figo_stage IIIC1 and IIIC2 need positive_nodes"
        ),
        Impossible(
            primary & (size > 4) & (stage.between("IA1", "IB2") | (stage == "IIA1")),
            "a tumour over 4 cm makes figo_stage IB3 or IIA2 in FIGO 2018",
        ),
    ],
    implausible=[
        stage.isin("IA1", "IA2") & ((size > 0.7) | stroma.isin("middle", "deep") | (margin == "positive")),
        (stage == "IB1") & ~size.between(0.6, 2),
        (stage == "IB2") & ((size <= 2) | (size > 4)),
        (stage == "IIA1") & ~size.between(1, 4),
        stage.isin("IB3", "IIA2") & (size <= 4),
        stage.between("IIB", "IVB") & (size < 2),
        stage.between("IA1", "IIIB") & (nodes > 0),
        stage.isin("IIIC1", "IIIC2") & (nodes == 0),
        postop & stage.isin("IIIA", "IIIB", "IVA"),
        postop & (stage == "IIB") & ~parametria,
        parametria & (stage.between("IA1", "IIA2") | (stroma != "deep")),
    ],
    notes=[
        "Stages are FIGO 2018: IB splits at 2 and 4 cm, and positive nodes make IIIC. Induction chemotherapy and "
        "pembrolizumab change no plan field.",
        "Disputed: chemotherapy at intermediate risk, where GOG 263 found no significant gain; and Japanese "
        "schedules, which give less dose.",
        "Our readings: 14.8 Gy in 4 may be given for one to three cycles, and a low-dose-rate boost in one or two "
        "insertions.",
    ],
)

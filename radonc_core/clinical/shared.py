"""Features, regimens and rules that every site shares."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from radonc_core.clinical.conditions import ALWAYS, NEVER, Condition
from radonc_core.clinical.features import Choice, Flag, Number
from radonc_core.clinical.options import Option, acceptable, preferred
from radonc_core.clinical.plan import CURATIVE
from radonc_core.clinical.regimens import Regimen, Schedule, Span

age = Number("age", "Age", 18, 120, whole=True, typical=range(40, 86))
ecog = Number("ecog", "ECOG", 0, 4, whole=True, typical={0: 45, 1: 35, 2: 14, 3: 5, 4: 1})
setting = Choice("setting", "Setting", ["primary", "postop"])
primary, postop = setting == "primary", setting == "postop"
m_stage = Choice("m_stage", "M stage", ["M0", "M1"])
margin = Choice(
    "margin", "Margin", ["negative", "close", "positive"], typical={"negative": 6, "close": 1, "positive": 2}
).only_if(postop)
chemo_fit = Flag("chemo_fit", "Fit for chemotherapy", share=0.8)
operable = Flag("operable", "Operable").only_if(primary)
oligometastatic = Flag("oligometastatic", "Oligometastatic", share=0.3)

SHARED_FEATURES = (age, ecog, setting, m_stage, margin, chemo_fit, operable, oligometastatic)

can_operate = postop | operable
"""In the primary setting, surgery needs an operable patient."""

SURGERY = Regimen("surgery", "surgery")
SYSTEMIC = Regimen("systemic therapy", "systemic")
OBSERVATION = Regimen("observation", "observation")
PAL = Regimen(
    "palliative radiotherapy",
    "ebrt",
    [Schedule(8, 1), Schedule(20, 5), Schedule(24, 6), Schedule(30, 10)],
    source="ASTRO bone metastases 2017",
)
_SBRT_TO_METASTASES = Regimen(
    "SBRT to metastases",
    "sbrt",
    [Schedule((16, 24), 1), Schedule(24, 2), Schedule((27, 54), 3), Schedule((30, 60), 5), Schedule(60, 8)],
    source="SABR-COMET",
    restricted=True,
)


def frailty_options(*palliative: Regimen, locally_advanced: bool = False, hormone_months: Span = 0) -> list[Option]:
    """Palliation or observation at ECOG 3-4, and in locally advanced disease at ECOG 2 if fit for little."""
    frail = ecog >= 3
    if locally_advanced:
        frail |= (ecog == 2) & ~operable & ~chemo_fit
    return [
        acceptable(PAL, *palliative, intent="palliative", when=frail, hormone_months=hormone_months),
        acceptable(OBSERVATION, when=frail),
    ]


def metastatic_options(
    local: Iterable[Option], palliative: Sequence[Regimen] = (), *, hormone_months: Span = 0
) -> list[Option]:
    """Systemic therapy, palliation or observation; if oligometastatic, the curative `local` options too."""

    def for_few_metastases(option: Option) -> Option:
        surgical = any(regimen.modality == "surgery" for regimen in option.regimens)
        when: Condition = oligometastatic & (can_operate if surgical else ALWAYS)
        intents = tuple(intent for intent in option.intents if intent in CURATIVE)
        return replace(option, intents=intents, when=when, preferred=NEVER, hormone_months=hormone_months)

    return [
        preferred(SYSTEMIC, intent="palliative", hormone_months=hormone_months),
        acceptable(PAL, *palliative, intent="palliative", hormone_months=hormone_months),
        acceptable(OBSERVATION),
        acceptable(OBSERVATION, hormone_months=hormone_months),
        acceptable(
            _SBRT_TO_METASTASES,
            intent=["definitive", "palliative"],
            when=oligometastatic,
            hormone_months=hormone_months,
        ),
        *(for_few_metastases(option) for option in local if {*option.intents} & {*CURATIVE}),
    ]

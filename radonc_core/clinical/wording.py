"""How models write the value of a plan field.

Each reader matches the whole text and raises ValueError otherwise, so that a hedge, a range or a negation
can never pass for the value that it contains.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import TypeVar

from radonc_core.clinical.plan import INDEFINITE, INTENTS, Boost

T = TypeVar("T")

_NOTHING = ("none", "no", "n/a", "na", "not applicable", "0")
_EXTERNAL_BEAM = (
    "ebrt", "external beam", "external beam radiotherapy", "external beam radiation", "external beam rt",
    "external beam radiation therapy", "imrt", "vmat", "3d crt", "protons", "proton therapy",
)  # fmt: skip
_BRACHYTHERAPY = (
    "brachytherapy",
    "brachy",
    "hdr brachytherapy",
    "ldr brachytherapy",
    "vaginal brachytherapy",
    "vault brachytherapy",
)
_SURGERY = (
    "surgery", "surgery alone", "radical prostatectomy", "radical hysterectomy", "hysterectomy", "lobectomy",
    "radical cystectomy", "esophagectomy", "total mesorectal excision",
)  # fmt: skip
_MODALITY_WORDS = {
    "ebrt": _EXTERNAL_BEAM,
    "sbrt": (
        "sbrt",
        "sabr",
        "srs",
        "stereotactic body radiotherapy",
        "stereotactic body radiation therapy",
        "stereotactic ablative radiotherapy",
    ),
    "brachytherapy": (*_BRACHYTHERAPY, "seed implant"),
    "ebrt_brachy": tuple(
        f"{beam}{joint}{implant}{suffix}"
        for beam in _EXTERNAL_BEAM
        for joint in (" ", "+", " + ", " and ", " & ", " plus ", " with ")
        for implant in _BRACHYTHERAPY
        for suffix in ("", " boost")
    ),
    "surgery": _SURGERY,
    "systemic": ("systemic", "systemic therapy", "systemic treatment"),
    "observation": ("observation", "active surveillance", "surveillance", "watchful waiting", "supportive care"),
}
_MODALITIES = {words: name for name, spellings in _MODALITY_WORDS.items() for words in spellings}
_INTENTS = {name: name for name in INTENTS} | {
    **dict.fromkeys(("radical", "definitive (curative)", "curative (definitive)"), "definitive"),
    "postoperative": "adjuvant",
    "preoperative": "neoadjuvant",
    "neo adjuvant": "neoadjuvant",
    "palliation": "palliative",
    "n/a": "none",
}
_YES_NO = dict.fromkeys(("yes", "true", "1"), True) | dict.fromkeys((*_NOTHING, "false"), False)

# Only words from this list may follow a yes: any others could be a hedge.
_DETAIL = (
    r"(?:weekly|concurrent|with|cisplatin|carboplatin|temozolomide|capecitabine|cetuximab|5-fu|\d{1,4} ?mg/m[2\u00b2]"
    r"|daily|and|paclitaxel|etoposide|gemcitabine|mitomycin|fluorouracil|tmz"
    r"|whole|elective|pelvic|pelvis|regional|lymph|nodes|bilateral|neck|supraclavicular|axillary|mediastinal)"
)
_YES_IN_DETAIL = re.compile(rf"yes[,:]? (?:- )?\(?{_DETAIL}(?:,? {_DETAIL})*\)?")
_MOST_GY_IN_A_PRODUCT = 200

_TIMES = "[x\N{MULTIPLICATION SIGN}]"
_COUNT = r"(?P<count>\d{1,4})(?:\.0)?(?: daily)?(?: ?(?:fractions?|fx|fr?|#))?"
_DOSE = r"(?:(?P<thousands>\d{1,2},\d{3})|(?P<dose>\d{1,6}(?:[.,]\d{1,4})?)) ?(?P<unit>cgy|gy|gray)?"
_EACH = re.compile(r"(.+) \((\d{1,2}(?:\.\d{1,3})?) ?gy(?: ?/ ?| per )(?:fraction|fx)\)", re.ASCII)
_COUNT_FIRST = re.compile(rf"(\d{{1,2}}) ?{_TIMES} ?([\d.,]+ ?c?gy)", re.ASCII)
_COURSE = re.compile(rf"{_DOSE}(?: total)?(?:(?P<joint> ?/ ?| in | ?{_TIMES} ?){_COUNT})?", re.ASCII)
_FRACTIONS = re.compile(_COUNT, re.ASCII)
_MONTHS = re.compile(r"(\d{1,3}(?:\.\d)?) ?(?:months?|mo|(years?|yrs?))?", re.ASCII)
_BOOST_TYPE = r"(hdr|ldr|ebrt|sbrt)(?: brachy(?:therapy)?)?(?: boost)?"
_TYPE_FIRST = re.compile(rf"{_BOOST_TYPE}[,:]? (.+)")
_TYPE_LAST = re.compile(rf"(.+?),? \(?{_BOOST_TYPE}\)?")


def tidy(text: str) -> str:
    """Lower case, single spaces, and no emphasis, quotes or full stop around the value."""
    return " ".join(text.lower().split()).rstrip(".").strip("*`\"' ")


def modality(text: str) -> str:
    return _look_up(text, _MODALITIES)


def intent(text: str) -> str:
    return _look_up(text, _INTENTS)


def yes_no(text: str) -> bool:
    return bool(_YES_IN_DETAIL.fullmatch(text)) or _look_up(text, _YES_NO)


def course(text: str) -> tuple[float, int | None]:
    """Total dose in Gy, and the fractions if they are given with it: `60 Gy`, `60/20`, `7 Gy x 4`."""
    if text in _NOTHING:
        return 0, None
    if each := _EACH.fullmatch(text):
        dose, count = course(each[1])
        implied = round(dose / float(each[2])) if float(each[2]) else 0
        if not implied or count not in (None, implied):
            raise ValueError(text)
        return dose, implied
    if count_first := _COUNT_FIRST.fullmatch(text):
        text = f"{count_first[2]} x {count_first[1]}"
    found = _whole(_COURSE, text)
    dose = float(found["thousands"].replace(",", "") if found["thousands"] else found["dose"].replace(",", "."))
    if found["unit"] == "cgy":
        dose /= 100
    if not found["count"]:
        return dose, None
    count = int(found["count"])
    if found["joint"].strip() in ("/", "in"):
        return dose, count
    if dose * count > _MOST_GY_IN_A_PRODUCT:
        raise ValueError(text)  # "55 Gy x 20" may well mean the total
    return round(dose * count, 6), count


def fractions(text: str) -> int:
    return 0 if text in _NOTHING else int(_whole(_FRACTIONS, text)["count"])


def months(text: str) -> int:
    if text in _NOTHING:
        return 0
    if text in ("indefinite", "indefinitely", "lifelong", "continuous"):
        return INDEFINITE
    number, years = _whole(_MONTHS, text).groups()
    total = float(number) * (12 if years else 1)
    if total % 1:
        raise ValueError(text)
    return int(total)


def boost(text: str) -> Boost | None:
    if text in _NOTHING:
        return None
    if found := _TYPE_FIRST.fullmatch(text):
        kind, rest = found.groups()
    else:
        rest, kind = _whole(_TYPE_LAST, text).groups()
    dose, count = course(rest)
    if count is None and kind != "ldr":
        raise ValueError(text)
    return Boost("ebrt" if kind == "sbrt" else kind, dose, 1 if count is None else count)


def _look_up(text: str, meanings: Mapping[str, T]) -> T:
    key = re.sub(r"(?<=\w)[_-](?=\w)", " ", text)
    if key not in meanings:
        raise ValueError(text)
    return meanings[key]


def _whole(pattern: re.Pattern[str], text: str) -> re.Match[str]:
    found = pattern.fullmatch(text)
    if not found:
        raise ValueError(text)
    return found

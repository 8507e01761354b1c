"""The tags in which a completion states its plan: how they are written, and how they are read."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, NamedTuple

from radonc_core.clinical import wording
from radonc_core.clinical.plan import INTENTS, MODALITIES, RADIOTHERAPY, Plan
from radonc_core.errors import InputError, shown

MAX_COMPLETION_CHARACTERS = 200_000
_MAX_VALUE_CHARACTERS = 200
_MAX_REMEMBERED_CHARACTERS = 1_000


class _Tag(NamedTuple):
    field: str
    read: Callable[[str], Any]
    hint: str


_TAGS = {
    "modality": _Tag("modality", wording.modality, "|".join(MODALITIES)),
    "intent": _Tag("intent", wording.intent, "|".join(INTENTS)),
    "dose": _Tag("dose_gy", wording.course, "Gy"),
    "fractions": _Tag("fractions", wording.fractions, "number"),
    "concurrent_chemo": _Tag("concurrent_chemo", wording.yes_no, "yes|no"),
    "boost": _Tag("boost", wording.boost, "type Gy/fractions"),
    "hormone_months": _Tag("hormone_months", wording.months, "number"),
    "nodal_rt": _Tag("nodal_rt", wording.yes_no, "yes|no"),
}
_ALWAYS_WRITTEN = ("modality", "intent", "dose", "fractions", "concurrent_chemo")
_ALIASES = {tag.field: name for name, tag in _TAGS.items()}
_NAMES = "|".join(sorted({*_TAGS, *_ALIASES}))
_WHOLE_TAG = re.compile(rf"<({_NAMES})>([^<]*)</\1>", re.IGNORECASE | re.ASCII)
_TAG_PIECE = re.compile(rf"</?(?:{_NAMES})\b", re.IGNORECASE | re.ASCII)
_MARKUP = re.compile(r"</?\w+>|```\w*")
_WORD = re.compile(r"[^\W\d_]{2,}")


@dataclass(frozen=True, slots=True)
class Parsed:
    """A completion's plan. It is `well_formed` when reasoning comes before the tags, and no prose after."""

    plan: Plan
    well_formed: bool


@dataclass(frozen=True, slots=True)
class Unparsed:
    reason: str


def parse(completion: str) -> Parsed | Unparsed:
    """Read the one plan that a completion commits to. A hedge, a gap or a conflict leaves it unparsed."""
    if len(completion) > MAX_COMPLETION_CHARACTERS:
        return Unparsed(f"the completion is over {MAX_COMPLETION_CHARACTERS:,} characters")
    # Tags in a model's thinking are drafts, if it gives any after.
    first = _WHOLE_TAG.search(completion, completion.rfind("</think>") + 1) or _WHOLE_TAG.search(completion)
    if not first:
        return Unparsed("the completion has no plan tags")
    answer = completion[first.start() :]
    parsed = _read_short_answer(answer) if len(answer) <= _MAX_REMEMBERED_CHARACTERS else _read_answer(answer)
    if isinstance(parsed, Parsed) and parsed.well_formed and not _is_prose(completion[: first.start()]):
        return Parsed(parsed.plan, well_formed=False)
    return parsed


def reasoning(completion: str) -> list[str]:
    """The lines of a completion, less its plan tags and any markup."""
    lines = _MARKUP.sub("", _WHOLE_TAG.sub("", completion[:MAX_COMPLETION_CHARACTERS])).splitlines()
    return [line.strip() for line in lines if line.strip()]


def _read_answer(answer: str) -> Parsed | Unparsed:
    """Read a completion from its first tag on."""
    *pieces, after = _WHOLE_TAG.split(answer)
    names, texts = pieces[1::3], pieces[2::3]
    if _TAG_PIECE.search("\n".join([*pieces[::3], after])):
        return Unparsed("a tag is not closed, or is not opened")
    try:
        return Parsed(_plan(_values(zip(names, texts, strict=True))), well_formed=not _is_prose(after))
    except InputError as error:
        return Unparsed(str(error))


# Samples differ far more in their reasoning than in their tags.
_read_short_answer = lru_cache(maxsize=2**14)(_read_answer)


def _is_prose(text: str) -> bool:
    # One word, such as "Plan:", is a heading.
    words = _WORD.finditer(_MARKUP.sub(" ", text))
    return next(words, None) is not None and next(words, None) is not None


def _values(tags: Iterable[tuple[str, str]]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for written, text in tags:
        name = _ALIASES.get(written.lower(), written.lower())
        if len(text) > _MAX_VALUE_CHARACTERS:
            raise InputError(f"<{name}> holds over {_MAX_VALUE_CHARACTERS} characters, not one value")
        value = _read(name, text)
        if values.setdefault(name, value) != value:
            raise InputError(f"<{name}> is given twice, with different values")
    return values


@lru_cache(maxsize=4096)
def _read(name: str, text: str) -> object:
    try:
        return _TAGS[name].read(wording.tidy(text))
    except ValueError:
        problem = f"holds {shown(text)}, which is not one value" if text.strip() else "is empty"
        raise InputError(f"<{name}> {problem} ({_TAGS[name].hint})") from None


def _plan(values: dict[str, Any]) -> Plan:
    dose_gy, fractions = values.get("dose", (0, None))
    if fractions is not None and values.setdefault("fractions", fractions) != fractions:
        raise InputError("<dose> and <fractions> give different numbers of fractions")
    needed = _ALWAYS_WRITTEN if values.get("modality") in RADIOTHERAPY else ("modality", "intent")
    if missing := [f"<{name}>" for name in needed if name not in values]:
        raise InputError(f"the plan lacks {', '.join(missing)}")
    stated = {_TAGS[name].field: value for name, value in values.items()}
    # Leaving the nodes out means not treating them, so that silence dodges nothing.
    plan: dict[str, Any] = {"nodal_rt": False, **stated, "dose_gy": dose_gy}
    return Plan(**plan)


def write_tags(plan: Plan, fields: Iterable[str]) -> str:
    """The plan as tags, one a line. Of the further `fields`, those that the plan states are written."""
    lines = []
    for name, tag in _tags_for(fields).items():
        value = getattr(plan, tag.field)
        if isinstance(value, bool):
            value = "yes" if value else "no"
        if value is not None:
            lines.append(f"<{name}>{f'{value:g}' if isinstance(value, float) else value}</{name}>")
    return "\n".join(lines)


@cache
def describe_tags(fields: tuple[str, ...]) -> str:
    """The tags with what each takes, for a prompt. Echoed back, it is no plan."""
    return "\n".join(f"<{name}>{tag.hint}</{name}>" for name, tag in _tags_for(fields).items())


def _tags_for(fields: Iterable[str]) -> dict[str, _Tag]:
    wanted = {*fields}
    return {name: tag for name, tag in _TAGS.items() if name in _ALWAYS_WRITTEN or tag.field in wanted}

"""Scoring from Python: records as `radonc score` reads them, and a reward function for TRL."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from radonc_core import registry
from radonc_core.clinical.cases import Case, ResolvedCase
from radonc_core.clinical.guideline import Guideline
from radonc_core.clinical.plan import Plan
from radonc_core.config import RunConfig
from radonc_core.config_layers import Overrides, load_config
from radonc_core.contracts.verifier import Verifier
from radonc_core.data.files import read_json_records
from radonc_core.errors import InputError, shown
from radonc_core.scoring.assess import Assessment, assess, reward
from radonc_core.sites import site_names


class _Scorer:
    """Scores records with `features` and a `plan` or `completion`, loading each site once."""

    def __init__(self, site: str | None, verifier: Verifier) -> None:
        self._sites, self._verifier = None if site is None else site_names(site), verifier

    def score(self, record: object) -> Assessment:
        if not isinstance(record, Mapping):
            raise InputError(f"Expected an object with features and a plan, not {shown(record)}.")
        identifier = record.get("id")
        if not isinstance(identifier, str | int | None):
            raise InputError(f"id cannot be {shown(identifier)}. Give text or a whole number.")
        guideline = _guideline_among(self._sites, record.get("site"))
        if "features" not in record:
            raise InputError('The record has no "features". Add the patient\'s, as `radonc cases --json` shows.')
        case = ResolvedCase(guideline, Case(str(identifier), _features(record["features"])))
        return replace(assess(case, _answer(record), self._verifier), id=identifier)


def _guideline_among(sites: Sequence[str] | None, named: object) -> Guideline:
    """That of the site that a record names, or else of the only one that the caller did."""
    site = named or (sites[0] if sites and len(sites) == 1 else None)
    if not isinstance(site, str):
        raise InputError('The site is not named. Add a "site" key, or pass one with --site.')
    if sites and site not in sites:
        raise InputError(f"This record is for {shown(site)}, not {','.join(sites)!r}. Leave --site out.")
    return _guideline(site)


def _answer(record: Mapping[str, Any]) -> Plan | str:
    plan, completion = record.get("plan"), record.get("completion")
    if (plan is None) == (completion is None):
        raise InputError('Give either "plan" (an object) or "completion" (text), and not both.')
    if plan is not None:
        return plan if isinstance(plan, Plan) else Plan.from_json(plan)
    if not isinstance(completion, str):
        raise InputError(f"completion must be text, not {shown(completion)}.")
    return completion


def score(
    file: str | Path | Iterable[Mapping[str, Any]],
    *,
    site: str | None = None,
    verifier: str | Verifier | None = None,
    overrides: Overrides = (),
) -> list[Assessment]:
    """Score each record of a JSON or JSON Lines file, or of a list. The first bad record raises InputError."""
    assessments = []
    for result in score_each(file, site, verifier, overrides):
        if isinstance(result, InputError):
            raise result
        assessments.append(result)
    return assessments


def score_each(
    file: str | Path | Iterable[Mapping[str, Any]],
    site: str | None,
    verifier: str | Verifier | None,
    overrides: Overrides,
) -> Iterator[Assessment | InputError]:
    """Each record's assessment or, for a bad one, an error that says where it is."""
    if isinstance(file, Mapping):
        raise InputError("score() takes a file or a list of records. Put a single record in a list.")
    scorer = _Scorer(site, _verifier(verifier, overrides))
    records: Iterable[tuple[str, object]]
    if isinstance(file, str | Path):
        records = read_json_records(file)
    else:
        records = ((f"record {number}", record) for number, record in enumerate(file, 1))
    for where, record in records:
        try:
            if isinstance(record, InputError):
                raise record
            yield scorer.score(record)
        except InputError as error:
            yield InputError(f"{where}: {error}")


def _verifier(verifier: str | Verifier | None, overrides: Overrides) -> Verifier:
    if isinstance(verifier, Verifier):
        if overrides:
            raise InputError("overrides go with a verifier's name. An instance has its settings already.")
        return verifier
    return create_verifier(None, load_config(None, None, overrides, {"verifier": verifier}))


def create_verifier(given: object, config: RunConfig) -> Verifier:
    """The instance that the caller gave, or else the config's."""
    if not isinstance(given, Verifier):
        created: Verifier = registry.create("verifier", config.verifier.name, config.verifier.settings)
        return created
    if config.verifier.settings:
        raise InputError("verifier settings go with a verifier's name. An instance has its own already.")
    return given


def reward_function(
    site: str, verifier: str | Verifier = "graded", *, overrides: Overrides = ()
) -> Callable[..., list[float]]:
    """A reward for TRL's trainers. The dataset needs a `features` column, of objects or of JSON text.

    With several sites (`a,b` or `all`) it needs a `site` column too.
    """
    return _GuidelineReward(site_names(site), _verifier(verifier, overrides))


class _GuidelineReward:
    """A class and not a closure, so that it can be pickled for worker processes."""

    def __init__(self, sites: Sequence[str], verifier: Verifier) -> None:
        self.__name__ = "guideline_reward"
        self._sites, self._verifier = sites, verifier

    def __call__(
        self,
        completions: Sequence[Any],
        features: Sequence[Any] | None = None,
        site: Sequence[str] | None = None,
        **_: Any,
    ) -> list[float]:
        if features is None or len(features) != len(completions):
            raise InputError("Each completion needs its `features`. Add that column, from load_cases().")
        if len(site) != len(completions) if site is not None else len(self._sites) > 1:
            raise InputError("Each completion needs its `site`. Add that column, from load_cases().")
        cases, rewards = {}, []
        for completion, patient, named in zip(completions, features, site or [""] * len(features), strict=True):
            guideline = _guideline_among(self._sites, named)
            if (key := (guideline, repr(patient))) not in cases:
                cases[key] = ResolvedCase(guideline, Case("in the dataset", _features(patient)))
            if not cases[key].features:
                raise InputError("A patient in the dataset has no features. Add them, from load_cases().")
            rewards.append(reward(cases[key], _text(completion), self._verifier))
        return rewards


def _text(completion: Any) -> str:
    """A completion as TRL gives it: text, or messages, whose thinking and content may come apart."""
    if isinstance(completion, str):
        return completion
    if not isinstance(completion, Sequence) or not completion or not isinstance(completion[-1], Mapping):
        raise InputError(f"A completion must be text or a list of messages, not {shown(completion)}.")
    content, thinking = completion[-1].get("content") or "", completion[-1].get("reasoning_content")
    if not isinstance(content, str):
        content = "".join(part.get("text") or "" for part in content)
    return f"<think>{thinking}</think>{content}" if thinking else content


def _features(raw: Any) -> Any:
    """Tables often hold an object as JSON text."""
    try:
        return json.loads(raw) if isinstance(raw, str) else raw
    except (ValueError, RecursionError):
        raise InputError(f"features must be an object, or one as JSON text, not {shown(raw)}.") from None


@cache
def _guideline(site: str) -> Guideline:
    guideline: Guideline = registry.create("site", site).guideline
    return guideline

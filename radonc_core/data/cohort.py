"""A site's usable cases, split, with a count of the patients left out."""

from __future__ import annotations

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, overload

from radonc_core import registry
from radonc_core.clinical import chart
from radonc_core.clinical.cases import Case, ResolvedCase
from radonc_core.clinical.guideline import Guideline
from radonc_core.config import DataConfig
from radonc_core.config_layers import Overrides, load_config
from radonc_core.contracts.site import Site, Skip
from radonc_core.contracts.task import SPLITS, Split
from radonc_core.data.biotab import read_biotab
from radonc_core.data.records import Record, Unreadable
from radonc_core.data.splits import assign_splits
from radonc_core.data.synthetic import synthesise
from radonc_core.errors import InputError, shown, suggest

SYNTHETIC = "synthetic"


@dataclass(frozen=True)
class CohortCase:
    """A usable case. Its attributes are the keys of `radonc cases --json`."""

    id: str
    site: str
    split: Split
    group: str | None
    features: Mapping[str, object]
    assumed: tuple[str, ...]
    prompt: str
    resolved: ResolvedCase = field(repr=False, compare=False)

    @cached_property
    def reference(self) -> str:
        return chart.reference(self.resolved)

    def to_json(self) -> dict[str, Any]:
        keys = ("id", "site", "split", "group", "features", "assumed", "prompt", "reference")
        return {key: getattr(self, key) for key in keys} | {"assumed": list(self.assumed)}


@dataclass(frozen=True)
class Cohort(Sequence[CohortCase]):
    """A sequence of cases in order of id. `skipped` counts the other patients by reason."""

    guideline: Guideline = field(repr=False)
    source: str
    cases: Sequence[CohortCase] = field(repr=False)
    skipped: Mapping[str, int]

    @overload
    def __getitem__(self, index: int) -> CohortCase: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[CohortCase]: ...
    def __getitem__(self, index: int | slice) -> CohortCase | Sequence[CohortCase]:
        return self.cases[index]

    def __len__(self) -> int:
        return len(self.cases)

    @property
    def sha256(self) -> str:
        """A hash of the cases and their splits, whatever file they came from."""
        content = [[case.id, case.split, case.features, case.assumed] for case in self.cases]
        return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()

    def summary(self) -> str:
        origin = SYNTHETIC if self.source == SYNTHETIC else "TCGA"
        splits = Counter(case.split for case in self.cases)
        sizes = ", ".join(f"{splits[split]} {split}" for split in SPLITS if splits[split])
        lines = [f"{len(self)} {origin} {self.guideline.site} cases ({sizes})"]
        if self.skipped:
            lines[0] += f"; {sum(self.skipped.values())} skipped:"
        return "\n".join([*lines, *_count_lines(self.skipped)])


def load_cases(
    site: str | None = None,
    *,
    data: str | Path | None = None,
    split: Split | None = None,
    preset: str | None = None,
    config: str | Path | None = None,
    overrides: Overrides = (),
) -> Cohort:
    """The cases that `run` would use with the same arguments, or one split of them."""
    if split not in (None, *SPLITS):
        raise InputError(f"There is no split {shown(split)}. {suggest(split, SPLITS)}")
    settings = load_config(preset, config, overrides, {"site": site, "data": data})
    if settings.site is None:
        raise InputError(f"Name a site with --site. Choose from: {', '.join(registry.names('site'))}.")
    cohort = load_cohort(registry.create("site", settings.site), settings.data, settings.prompt.template)
    return replace(cohort, cases=[case for case in cohort if split in (None, case.split)])


def load_cohort(site: Site, data: DataConfig, template: str) -> Cohort:
    guideline = site.guideline
    usable: list[ResolvedCase] = []
    skipped: Counter[str] = Counter()
    if data.source == SYNTHETIC:
        usable = [ResolvedCase(guideline, case) for case in synthesise(guideline, data.size, data.seed)]
    else:
        for outcome in _read_patients(site, Path(data.source).expanduser()):
            if isinstance(outcome, Skip):
                skipped[outcome.reason] += 1
            else:
                usable.append(outcome)
    counts = dict(sorted(skipped.items(), key=lambda pair: (-pair[1], pair[0])))
    if not usable:
        raise InputError("\n".join([f"No patient in {data.source} is usable. Skipped:", *_count_lines(counts)]))

    splits = assign_splits({case.id: " ".join(case.groups) for case in usable}, data.splits.shares(), data.seed)
    cases = [
        CohortCase(
            case.id,
            case.site,
            splits[case.id],
            case.group,
            case.features_json(),
            case.assumed,
            chart.prompt(case, template),
            case,
        )
        for case in sorted(usable, key=lambda case: case.id)
    ]
    return Cohort(guideline, data.source, cases, counts)


def _count_lines(counts: Mapping[str, int]) -> list[str]:
    return [f"{count:5}  {reason}" for reason, count in counts.items()]


def _read_patients(site: Site, path: Path) -> Iterator[ResolvedCase | Skip]:
    if not path.exists():
        raise InputError(f"There is no file or folder {path}. --data takes `synthetic`, or TCGA Biotab files.")
    if not site.tcga_tissues:
        raise InputError(f"The site {site.guideline.site} reads no TCGA files. Use --data synthetic.")
    rows = defaultdict(list)
    for record in read_biotab(path, site.guideline.site, site.tcga_tissues):
        rows[record.id].append(_read_row(site, record))
    yield from (Skip("no patient barcode") for _ in rows.pop("", []))
    for first, *repeats in rows.values():
        if any(repeat != first for repeat in repeats):
            yield Skip("listed more than once, with conflicting rows")
        else:
            yield first if isinstance(first, Skip) else _resolve(site.guideline, first)


def _read_row(site: Site, record: Record) -> Case | Skip:
    try:
        return site.from_record("biotab", record)
    except Unreadable as error:
        return Skip(str(error))


def _resolve(guideline: Guideline, case: Case) -> ResolvedCase | Skip:
    try:
        resolved = ResolvedCase(guideline, case)
    except InputError as error:
        return Skip(f"invalid: {str(error).split('. ')[0]}")
    if resolved.settled:
        return resolved
    # The first open question stands for them all, to keep the reasons few.
    feature = resolved.missing(lambda scenario: scenario.offer_set)[0]
    return Skip(f"options depend on {feature}, which is unknown or coarse")

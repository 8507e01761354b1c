import logging
from collections import Counter
from typing import Annotated, Literal

import typer

import radonc_core
from radonc_core.cli import options
from radonc_core.cli.output import print_json, print_table, printable


def cases(
    overrides: options.Overrides = None,
    site: options.Site = None,
    data: options.Data = None,
    split: Annotated[Literal["train", "val", "test"] | None, typer.Option(help="Only this split.")] = None,
    preset: options.Preset = None,
    config: options.Config = None,
    as_json: options.Json = False,
) -> None:
    """Show a site's usable cases, and count those skipped."""
    cohort = radonc_core.load_cases(
        site, data=data, split=split, preset=preset, config=config, overrides=overrides or ()
    )
    if as_json:
        logging.getLogger("radonc").info("%s", cohort.summary())
        for case in cohort:
            print_json(case.to_json())
        return
    print(cohort.summary(), end="\n\n")
    splits = [split] if split else ["train", "val", "test"]
    counts = Counter((case.group or "unsettled", str(case.split)) for case in cohort)
    groups = [group.name for group in cohort.guideline.groups]
    groups += ["unsettled"] if any(case.group is None for case in cohort) else []
    print_table(["group", *splits], [[group, *(counts[group, part] for part in splits)] for group in groups])
    for case in cohort[:1]:
        print(f"\nThe prompt of {printable(case.id)}:\n\n{case.prompt}\n\nIts reference:\n\n{case.reference}")

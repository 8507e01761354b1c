"""Counts TCGA's usable patients, and the skips by reason: python benchmarks/usable.py PATIENT_TABLES"""

from __future__ import annotations

import logging
import sys
from collections import Counter

import radonc_core
from tables import print_table

FITNESS = ["ecog", "chemo_fit", "operable"]


def main(folder: str) -> None:
    logging.disable(logging.WARNING)  # with no assumptions, most sites have nobody
    cohort, *stricter = (
        radonc_core.load_cases("all", data=folder, overrides={"data.assumptions": allowed})
        for allowed in (None, FITNESS, [])
    )
    observed = radonc_core.score([case.to_json() | {"plan": {"modality": "observation"}} for case in cohort])
    usable = [Counter(case.site for case in cases) for cases in (cohort, *stricter)]
    patients = Counter({site: usable[0][site] + sum(skipped.values()) for site, skipped in cohort.skipped.items()})
    observe = Counter(case.site for case, one in zip(cohort, observed, strict=True) if one.verdict == "concordant")
    rows = [
        [site, patients[site], *(counts[site] for counts in usable), f"{observe[site] / usable[0][site]:.0%}"]
        for site in patients
    ]
    rows.append(["all", *(counts.total() for counts in (patients, *usable)), f"{observe.total() / len(cohort):.0%}"])
    print_table(
        ["Site", "Patients", "Usable", "With fitness alone", "With no assumption", "Observation is concordant"], rows
    )

    def kinds(skipped: dict[str, int], opening: str, ending: str = "") -> str:
        reasons = ((reason, count) for reason, count in skipped.items() if reason.startswith(opening))
        return "; ".join(f"{reason.removeprefix(opening).removesuffix(ending)} {count}" for reason, count in reasons)

    print_table(
        ["Site", "Options depend on an unknown or coarse", "Out of scope", "Other"],
        (
            [
                site,
                kinds(skipped, "options depend on ", ", which is unknown or coarse"),
                kinds(skipped, "out of scope: "),
                kinds({reason: n for reason, n in skipped.items() if not reason.startswith(("options", "out of"))}, ""),
            ]
            for site, skipped in cohort.skipped.items()
        ),
    )


if __name__ == "__main__":
    main(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__)

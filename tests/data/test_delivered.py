"""How the comparison with practice reads TCGA's treatment tables."""

import pytest

from delivered import as_plan, concurrent_chemo, first_courses
from radonc_core import Boost, Plan, Record
from radonc_core.data.tcga.columns import column_places
from radonc_core.data.tcga.records import Table


def records(*rows):
    return [
        Record(Table("", "biotab", column_places([["bcr_patient_barcode", *row]]), []), ["A", *map(str, row.values())])
        for row in rows
    ]


def course(dose, fractions, unit="cGy", start=30, **changes):
    days = {"days_to_radiation_therapy_start": start, "days_to_radiation_therapy_end": start + 40}
    given = {"radiation_dosage": dose, "numfractions": fractions, "units": unit}
    return {"anatomic_treatment_site": "Primary Tumor Field", "radiation_type": "External"} | given | days | changes


@pytest.mark.parametrize(
    ("site", "rows", "expected"),
    [
        ("rectum", [course("4,500", 25), course(5.4, 3, "Gy")], Plan("ebrt", "adjuvant", 50.4, 28)),
        ("breast", [course(6040, 33)], Plan("ebrt", "adjuvant", 50.4, 28, Boost("ebrt", 10, 5))),
        ("breast", [course(5040, 28), course(5040, 28)], Plan("ebrt", "adjuvant", 50.4, 28)),
        ("cervix", [course(4500, 25), course(2800, 4)], Plan("ebrt_brachy", "adjuvant", 45, 25, Boost("hdr", 28, 4))),
        ("glioblastoma", [course(6000, 30), course(3500, 10, start=400)], Plan("ebrt", "adjuvant", 60, 30)),
        ("glioblastoma", [course(60, 30)], None),
        ("glioblastoma", [course(4600, 23), course("42.5+10", 7)], None),
    ],
)
def test_rows_become_a_plan(site, rows, expected):
    courses = first_courses(site, records(*rows))
    assert (as_plan(site, courses) if courses else None) == expected


@pytest.mark.parametrize(
    ("days", "expected"), [([(30, 70)], True), ([(100, 200)], False), ([("NA", 70)], None), ([], None)]
)
def test_concurrency_goes_by_the_dates(days, expected):
    columns = ("days_to_drug_therapy_start", "days_to_drug_therapy_end")
    drugs = records(*({"therapy_type": "Chemotherapy", **dict(zip(columns, span, strict=True))} for span in days))
    assert concurrent_chemo(first_courses("lung", records(course(6000, 30))), drugs) is expected

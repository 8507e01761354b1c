"""Made-up TCGA patients, in each of the formats."""

import radonc_core

BLANK = "[Not Available]"


def biotab(patients):
    names = list(dict.fromkeys(["bcr_patient_barcode", *(name for patient in patients for name in patient)]))
    rows = [{"bcr_patient_barcode": f"TCGA-00-{n:04}"} | patient for n, patient in enumerate(patients)]
    lines = [names, names, ["CDE_ID:1"] * len(names), *([row.get(name, BLANK) for name in names] for row in rows)]
    return "".join("\t".join(line) + "\n" for line in lines)


def outcomes(folder, site, patients, overrides=()):
    """Each patient's case, or None for one who is skipped."""
    (folder / "table.txt").write_text(biotab(patients))
    cases = {case.id: case for case in radonc_core.load_cases(site, data=folder / "table.txt", overrides=overrides)}
    return [cases.get(f"TCGA-00-{n:04}") for n in range(len(patients))]

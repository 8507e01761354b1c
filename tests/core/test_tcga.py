import gzip
import random
from collections import Counter

import pytest

import radonc_core
from radonc_core import InputError
from radonc_core.data import files

BLANK = "[Not Available]"
CERVIX = {
    "tumor_tissue_site": "Cervical",
    "age_at_diagnosis": "50",
    "clinical_stage": "Stage IIB",
    "vital_status": "Dead",
} | dict.fromkeys(
    [
        "ecog_score",
        "performance_status_timing",
        "pregnant_at_diagnosis",
        "history_neoadjuvant_treatment",
        "hysterectomy_type",
        "ajcc_tumor_pathologic_pt",
        "ajcc_nodes_pathologic_pn",
        "ajcc_metastasis_pathologic_pm",
        "lymph_nodes_examined_he_count",
        "lymph_nodes_examined_ihc_count",
        "pos_lymph_node_location",
        "margins_involved_hysterectomy",
        "other_involved_margins",
        "lymphovascular_involvement",
        "fedpet_or_ct_results",
        "ct_scan_preop_results",
        "diagnostic_mri_result_outcome",
    ],
    BLANK,
)
OPERATED = {"hysterectomy_type": "Radical Hysterectomy", "clinical_stage": "Stage IB1"}


def table(*patients, columns=CERVIX):
    """A Biotab table of made-up patients."""
    names = ["bcr_patient_barcode", *columns]
    rows = [{"bcr_patient_barcode": f"TCGA-00-{n:04}"} | columns | one for n, one in enumerate(patients)]
    lines = [names, names, ["CDE_ID:1"] * len(names), *([row[name] for name in names] for row in rows)]
    return "".join("\t".join(line) + "\n" for line in lines)


@pytest.fixture
def load(tmp_path):
    def load_table(content, site="cervix"):
        (tmp_path / "table.txt").write_bytes(content if isinstance(content, bytes) else content.encode())
        return radonc_core.load_cases(site, data=tmp_path / "table.txt")

    return load_table


@pytest.mark.parametrize(
    ("patient", "stage", "group"),
    [
        ({"clinical_stage": "Stage IB2"}, "IB3", "locally_advanced"),
        ({"clinical_stage": "Stage IB1"}, ["IB1", "IB2"], "early"),
        ({"clinical_stage": "Stage III"}, ["IIIA", "IIIB"], "locally_advanced"),
        (
            {"clinical_stage": "Stage IB1", "ct_scan_preop_results": "Bladder Absent|Pelvic Nodes Present"},
            "IIIC1",
            "locally_advanced",
        ),
        ({"clinical_stage": "Stage IVB"}, "IVB", "metastatic"),
        (OPERATED | {"ajcc_nodes_pathologic_pn": "N1"}, ["IIIC1", "IIIC2"], "postop_high"),
        (
            OPERATED | {"lymph_nodes_examined_he_count": "2", "pos_lymph_node_location": "Common iliac|Para-aortic"},
            "IIIC2",
            "postop_high",
        ),
        (OPERATED | {"ajcc_tumor_pathologic_pt": "T2b"}, "IIB", "postop_high"),
    ],
)
def test_older_stages_are_converted_or_kept_coarse(load, patient, stage, group):
    (case,) = load(table(patient))
    assert (case.features["figo_stage"], case.group) == (stage, group)


def test_assumptions_fill_only_blanks_and_are_stated(load):
    blank, recorded, late = load(
        table({}, {"ecog_score": "1"}, {"ecog_score": "4", "performance_status_timing": "Post-Adjuvant Therapy"})
    )
    assert blank.assumed == late.assumed == ("ecog", "setting", "chemo_fit")
    assert "ECOG: 0 to 2 (assumed)\nSetting: primary (assumed)\nFIGO stage: IIB\n" in blank.prompt
    assert (recorded.features["ecog"], recorded.assumed) == (1, ("setting", "chemo_fit"))


def test_skipped_patients_are_counted_by_reason(load):
    twice = {"bcr_patient_barcode": "TCGA-00-9999"}
    cohort = load(
        table(
            {},
            {"bcr_patient_barcode": "tcga-00-0000"},  # the same patient again, who counts once
            twice,
            twice | {"clinical_stage": "Stage IVB"},
            {"ecog_score": "good"},
            {"pregnant_at_diagnosis": "YES"},
            {"clinical_stage": "Stage IB"},
            {"ajcc_metastasis_pathologic_pm": "M1"},
            {"ajcc_nodes_pathologic_pn": "N0"},
            {"age_at_diagnosis": "9"},
        )
    )
    assert [case.id for case in cohort] == ["TCGA-00-0000"]
    assert cohort.skipped == {
        "listed more than once, with conflicting rows": 1,
        "unreadable ecog_score": 1,
        "out of scope: pregnant at diagnosis": 1,
        "options depend on figo_stage, which is unknown or coarse": 2,
        "options depend on setting, which is unknown or coarse": 1,
        "invalid: age cannot be 9.0": 1,
    }


CLEAN = table({"ecog_score": "1"}, OPERATED | {"ajcc_nodes_pathologic_pn": "N1"}, {"clinical_stage": "Stage IVB"})


@pytest.mark.parametrize(
    "saved",
    [
        gzip.compress(CLEAN.encode()),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\t", ";"),
        CLEAN.replace("\t", " \t "),
        CLEAN.replace("\n", "\t\n\n"),
        CLEAN.replace("Stage", "STAGE").replace("clinical_stage", "Clinical Stage"),
        "".join('"' + line.replace("\t", '","') + '"\n' for line in CLEAN.splitlines()),
        f"Export f\N{LATIN SMALL LETTER U WITH DIAERESIS}r 2016\n\n{CLEAN}End of table".encode("cp1252"),
        CLEAN.split("\n", 1)[0] + "\n" + CLEAN.split("\n", 3)[3],
    ],
    ids=range(11),
)
def test_a_table_as_people_save_it_reads_like_a_clean_one(load, saved):
    cohort = load(saved)
    assert [case.group for case in cohort] == ["locally_advanced", "postop_high", "metastatic"]
    assert cohort.sha256 == load(CLEAN).sha256


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (table(), "no patients"),
        ("id,age\n1,50\n", "not a TCGA Biotab patient table"),
        (CLEAN[:-40], "line 6: .* cut off"),
        (gzip.compress(CLEAN.encode())[:-20], "damaged gzip"),
        (b"PK\3\4\0\0", "not a text file"),
        (CLEAN.replace("Cervical", "Prostate"), "holds Prostate patients, not cervix"),
        (CLEAN.replace("hysterectomy_type", "other"), "no column 'hysterectomy_type'"),
        (table({"clinical_stage": BLANK}), "No patient .* is usable"),
    ],
    ids=range(9),
)
def test_a_bad_table_is_refused(load, content, message):
    with pytest.raises(InputError, match=message):
        load(content)


def test_the_size_limit_holds_once_unzipped(load, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 10_000)
    with pytest.raises(InputError, match="over the limit"):
        load(gzip.compress(b"a" * 20_000))


@pytest.mark.parametrize("seed", [42, 7])
def test_splits_are_stratified_and_ignore_row_order(tmp_path, seed):
    lines = table(*[{}] * 70, *[{"clinical_stage": "Stage IVB"}] * 30).splitlines(keepends=True)

    def splits(rows, seed):
        (tmp_path / "table.txt").write_text("".join([*lines[:3], *rows]))
        cases = radonc_core.load_cases("cervix", data=tmp_path / "table.txt", overrides={"data.seed": seed})
        return {case.id: (case.group, case.split) for case in cases}

    first = splits(lines[3:], seed)
    assert first == splits(random.Random(0).sample(lines[3:], 100), seed) != splits(lines[3:], seed + 1)
    assert Counter(first.values()) == {
        ("locally_advanced", "train"): 42, ("locally_advanced", "val"): 7, ("locally_advanced", "test"): 21,
        ("metastatic", "train"): 18, ("metastatic", "val"): 3, ("metastatic", "test"): 9,
    }  # fmt: skip


def real_table(folder, cohort):
    return folder / f"nationwidechildrens.org_clinical_patient_{cohort}.txt.gz"


@pytest.mark.parametrize(
    ("site", "cohort", "patients", "about"), [("cervix", "cesc", 307, 150), ("prostate", "prad", 500, 380)]
)
def test_every_real_patient_is_used_or_counted(tcga, site, cohort, patients, about):
    cases = radonc_core.load_cases(site, data=tcga)
    assert len(cases) + sum(cases.skipped.values()) == patients
    assert len(cases) == pytest.approx(about, rel=0.1)
    assert cases.sha256 == radonc_core.load_cases(site, data=real_table(tcga, cohort)).sha256
    results = radonc_core.score([case.to_json() | {"completion": case.reference} for case in cases])
    assert [result.reward for result in results] == pytest.approx([1] * len(cases))


def test_the_prostate_psa_is_read_as_one_after_surgery(tcga):
    cases = radonc_core.load_cases("prostate", data=tcga)
    for case in cases:
        assert case.group == ("postop_recurrence" if case.features["psa"] >= 0.2 else "postop_undetectable")


@pytest.mark.parametrize(("site", "cohort"), [("cervix", "cesc"), ("prostate", "prad")])
def test_outcome_and_treatment_columns_change_no_prompt(tcga, load, site, cohort):
    telling = (
        "vital", "death", "last_contact", "tumor_status", "outcome", "response", "recurrence", "new_tumor",
        "radiation", "rt_tx", "brachytherapy", "chemo_", "pharmaceutical", "targeted",
    )  # fmt: skip
    rows = [line.split("\t") for line in gzip.decompress(real_table(tcga, cohort).read_bytes()).decode().splitlines()]
    places = [place for place, name in enumerate(rows[0]) if any(word in name for word in telling)]
    assert len(places) >= 10
    for row in rows[3:]:
        for place in places:
            row[place] = "LEAKED"
    spoilt = load("\n".join(map("\t".join, rows)), site)
    assert [case.prompt for case in spoilt] == [case.prompt for case in radonc_core.load_cases(site, data=tcga)]

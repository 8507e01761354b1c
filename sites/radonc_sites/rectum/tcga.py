"""TCGA-READ as rectal features. Nearly all had surgery first, and cBioPortal files them with the colon."""

from radonc_core import Case, Record, Skip, tcga

COHORT = tcga.TcgaCohort("Rectum", acronyms=("READ",), studies=("coadread_tcga",), filed_with="Colon")


def read(row: Record) -> Case | Skip:
    if row.mentions("anatomic_organ_subdivision", "colon"):
        return Skip("out of scope: a tumour of the sigmoid colon")
    m_stage = tcga.m_stage(row, metastatic=["IV", "IVA", "IVB"])
    t_stage, n_stage = (tcga.assessed(row, column) for column in (tcga.PATHOLOGIC_T, tcga.PATHOLOGIC_N))
    recorded = {
        "setting": "postop",
        "t_stage": t_stage and t_stage[:2],
        "n_stage": n_stage and n_stage[:2],
        "m_stage": m_stage,
        # With metastases, the residual tumour on record may be those.
        "margin": None if m_stage == "M1" else tcga.residual_margin(row),
    }
    return tcga.case(row, recorded)

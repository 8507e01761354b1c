from radonc_core import Case, Record, Site, Skip, hookimpl
from radonc_sites.cervix import tcga
from radonc_sites.cervix.guideline import GUIDELINE


class Cervix(Site):
    guideline = GUIDELINE
    tcga_tissues = ("Cervical",)

    def from_record(self, source: str, row: Record) -> Case | Skip:
        return tcga.read(row)


@hookimpl
def radonc_site() -> type[Site]:
    return Cervix

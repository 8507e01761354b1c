from radonc_core import Case, Record, Site, Skip, hookimpl
from radonc_sites.prostate import tcga
from radonc_sites.prostate.guideline import GUIDELINE


class Prostate(Site):
    guideline = GUIDELINE
    tcga_tissues = ("Prostate",)

    def from_record(self, source: str, row: Record) -> Case | Skip:
        return tcga.read(row)


@hookimpl
def radonc_site() -> type[Site]:
    return Prostate

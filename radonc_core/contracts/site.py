from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, ClassVar

from radonc_core.clinical.cases import Case
from radonc_core.clinical.guideline import Guideline
from radonc_core.contracts.plugin import Plugin

if TYPE_CHECKING:
    from radonc_core.data.tcga.records import Record


@dataclass(frozen=True)
class Skip:
    """Why a patient is left out. Patients are counted by this text, so keep their own details out of it."""

    reason: str


@dataclass(frozen=True)
class TcgaCohort:
    """How a site's patients are found in TCGA: by `tumor_tissue_site`, by cohort acronym and by cBioPortal study.

    `filed_with` is the tissue of the others in a study that the site shares. A table without a `required` column
    is refused, as its blanks would lead to a false assumption.
    """

    tissue: str
    _: KW_ONLY
    acronyms: tuple[str, ...]
    studies: tuple[str, ...]
    filed_with: str | None = None
    required: tuple[str, ...] = ()


class Site(Plugin, ABC):
    """A disease site. Only `guideline` is required, and a class attribute will do."""

    tcga: ClassVar[TcgaCohort | None] = None
    """Set by a site that defines `from_record`."""

    @property
    @abstractmethod
    def guideline(self) -> Guideline: ...

    @property
    def tcga_origin(self) -> str:
        """The label on the site's TCGA cases. A reading that the user opts into has one of its own."""
        return "TCGA"

    def from_record(self, source: str, row: Record) -> Case | Skip:
        """Map one patient's row to features. `source` is `biotab`, `cbioportal` or `cbioportal_web`."""
        return Skip(f"the site does not read {source} files")

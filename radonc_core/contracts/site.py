from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from radonc_core.clinical.cases import Case
from radonc_core.clinical.guideline import Guideline
from radonc_core.contracts.plugin import Plugin

if TYPE_CHECKING:
    from radonc_core.data.records import Record


@dataclass(frozen=True)
class Skip:
    """Why a patient is left out. Patients are counted by this text, so keep their own details out of it."""

    reason: str


class Site(Plugin, ABC):
    """A disease site. Only `guideline` is required, and a class attribute will do."""

    tcga_tissues: ClassVar[tuple[str, ...]] = ()
    """The values of TCGA's `tumor_tissue_site` that mark this site's files."""

    @property
    @abstractmethod
    def guideline(self) -> Guideline: ...

    def from_record(self, source: str, row: Record) -> Case | Skip:
        """Map one patient's row to features. `source` names the format, such as `biotab`."""
        return Skip(f"the site does not read {source} files")

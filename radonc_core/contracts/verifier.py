from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field

from radonc_core.clinical.cases import ResolvedCase
from radonc_core.clinical.plan import Plan
from radonc_core.clinical.verdict import Verdict
from radonc_core.contracts.plugin import Plugin


@dataclass(frozen=True, slots=True)
class FieldCredit:
    credit: float
    reason: str


@dataclass(frozen=True, slots=True)
class Credit:
    """A reward, and the credit for each plan field that led to it."""

    reward: float
    fields: Mapping[str, FieldCredit] = field(default_factory=dict)


class Verifier(Plugin, ABC):
    """Puts a price on the guideline's verdict."""

    @abstractmethod
    def credit(self, case: ResolvedCase, plan: Plan, verdict: Verdict, *, well_formed: bool) -> Credit:
        """Price a parsed plan. `well_formed` is true of reasoning followed by tags, and of a plan object.

        With unknown features it is called for each way they could turn out, and the lowest reward counts.
        """

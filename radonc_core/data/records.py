"""One patient's row in a TCGA table."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import TypeVar

from radonc_core.clinical.cases import Case
from radonc_core.errors import InputError

T = TypeVar("T")

_PLACEHOLDER = re.compile(r"\[[^\]]*\]|n/?a|null|not (available|applicable|evaluated|reported)|unknown|", re.I)
_NUMBER = re.compile(r"\d{0,9}[.,]?\d{1,9}", re.ASCII)


class Unreadable(InputError):
    """A cell holds something that its column cannot. The patient is skipped and counted."""


class Record:
    """Cells by column name, in any letter case. A placeholder such as `[Not Available]` is a blank.

    Asking for a column that the file lacks is an error, so nothing is ever assumed for want of a column.
    """

    def __init__(self, id: str, cells: Sequence[str], columns: Mapping[str, Sequence[int]], file: str) -> None:
        self.id = id
        self._cells, self._columns, self._file = cells, columns, file

    def values(self, column: str) -> list[str]:
        """Every real value: a cell may join several with `|`, and a column's name may repeat."""
        places = self._columns.get(column_key(column))
        if places is None:
            raise InputError(f"{self._file} has no column {column!r}, which the rules need. Use the whole table.")
        parts = (part.strip() for place in places for part in self._cells[place].split("|"))
        return list(dict.fromkeys(part for part in parts if not _PLACEHOLDER.fullmatch(part)))

    def text(self, column: str) -> str | None:
        """The one value, or None for a blank."""
        values = self.values(column)
        if len(values) > 1:
            raise Unreadable(f"conflicting values in {column}")
        return values[0] if values else None

    def number(self, column: str) -> float | None:
        text = self.text(column)
        if text is not None and not _NUMBER.fullmatch(text):
            raise Unreadable(f"unreadable {column}")
        return None if text is None else float(text.replace(",", "."))

    def choice(self, column: str, meanings: Mapping[str, T]) -> T | None:
        """What the value means, whatever its letter case, or None for a blank."""
        text = self.text(column)
        if text is None:
            return None
        for spelling, meaning in meanings.items():
            if spelling.lower() == text.lower():
                return meaning
        raise Unreadable(f"unreadable {column}")

    def mentions(self, column: str, words: str) -> bool:
        """Whether some value contains these words, whatever their letter case."""
        return any(words.lower() in value.lower() for value in self.values(column))

    def case(self, recorded: Mapping[str, object], assumptions: Mapping[str, object]) -> Case:
        """This patient's case. `assumptions` fill blanks only, and those that are used are marked."""
        features = {name: value for name, value in recorded.items() if value is not None}
        return Case(self.id, {**assumptions, **features}, tuple(name for name in assumptions if name not in features))


def column_key(name: str) -> str:
    return "_".join(name.lower().split())

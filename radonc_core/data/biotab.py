"""TCGA's BCR Biotab patient tables, recognised by their content."""

from __future__ import annotations

import csv
import io
import itertools
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from radonc_core.data.files import read_text
from radonc_core.data.records import Record, column_key
from radonc_core.errors import InputError

_BARCODE = "bcr_patient_barcode"
# Only the patient tables have it: those of drugs, radiation and follow-up do not.
_TISSUE = "tumor_tissue_site"
_SUFFIXES = {".txt", ".tsv", ".csv", ".gz"}
_MOST_ROWS_ABOVE_HEADER = 20


@dataclass(frozen=True)
class _Table:
    tissue: str
    records: list[Record]


def read_biotab(path: Path, site: str, tissues: Sequence[str]) -> list[Record]:
    """A site's patient rows, from one table or from the tables in a folder."""
    wanted = {tissue.lower() for tissue in tissues}
    if not path.is_dir():
        table = _read_table(path)
        if table is None:
            raise InputError(
                f"{path} is not a TCGA Biotab patient table: it has no header with {_BARCODE} and {_TISSUE}. "
                "Give a file like nationwidechildrens.org_clinical_patient_cesc.txt, or its folder."
            )
        if table.tissue.lower() not in wanted:
            raise InputError(
                f"{path} holds {table.tissue} patients, not {site} ones. Change --site or --data, "
                "or give the folder that holds the tables."
            )
        return table.records

    records, others, faults = [], set(), []
    for file in sorted(path.iterdir()):
        if file.is_file() and file.suffix.lower() in _SUFFIXES and not file.name.startswith("."):
            try:
                table = _read_table(file)
            except InputError as error:
                # A stray file may be anything, but a damaged patient table may be the site's own.
                if "clinical_patient" in file.name:
                    raise
                faults.append(str(error))
                continue
            if table and table.tissue.lower() in wanted:
                records += table.records
            elif table:
                others.add(table.tissue)
    if not records:
        found = f" It has tables for: {', '.join(sorted(others))}." if others else ""
        message = f"{path} has no TCGA Biotab patient table for {site}.{found} Check --site and --data."
        raise InputError("\n".join([message, *faults]))
    return records


def _read_table(path: Path) -> _Table | None:
    text = read_text(path)
    lines = text.split("\n", _MOST_ROWS_ABOVE_HEADER)[:_MOST_ROWS_ABOVE_HEADER]
    above = next((index for index, line in enumerate(lines) if _BARCODE in column_key(line)), None)
    if above is None:
        return None
    reader = csv.reader(itertools.islice(io.StringIO(text), above, None), delimiter=max("\t,;", key=lines[above].count))
    try:
        rows = [(above + reader.line_num, row) for row in reader if any(cell.strip(" \x1a") for cell in row)]
    except csv.Error as error:
        raise InputError(f"{path}, line {above + reader.line_num}: {error}. Look for a stray quote.") from None

    names = [column_key(name) for name in rows[0][1]]
    if _BARCODE not in names:
        return None
    barcode, width = names.index(_BARCODE), max(index for index, name in enumerate(names) if name) + 1
    # Below the names come alternative names, then CDE codes. Either kind of name finds a column.
    places: dict[str, set[int]] = defaultdict(set)
    patients = []
    for line, row in rows:
        if len(row) < width and sum(bool(cell.strip()) for cell in row) == 1:
            continue  # a note, not a patient
        if len(row) < width or any(cell.strip() for cell in row[width:]):
            raise InputError(
                f"{path}, line {line}: {len(row)} cells under a header of {width}. "
                "The file is cut off or was edited; copy or download it again."
            )
        if column_key(row[barcode]) == _BARCODE:
            for place, name in enumerate(row[:width]):
                places[column_key(name)].add(place)
        elif not row[barcode].strip().upper().startswith("CDE_ID"):
            patients.append(row)
    if _TISSUE not in places:
        return None
    if not patients:
        raise InputError(f"{path} has a header and no patients. Copy or download it again.")
    columns = {name: sorted(indices) for name, indices in places.items()}
    records = [Record(row[barcode].strip().upper(), row, columns, str(path)) for row in patients]
    tissues = Counter(tissue for record in records for tissue in record.values(_TISSUE))
    return _Table(tissues.most_common(1)[0][0] if tissues else "unlabelled", records)

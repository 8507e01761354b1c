"""Splits by patient, stratified, and the same whatever the order of the rows."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Mapping

from radonc_core.contracts.task import Split


def assign_splits(strata: Mapping[str, str], shares: Mapping[Split, float], seed: int) -> dict[str, Split]:
    """The split of each patient id, given its stratum."""

    def place(patient: str) -> tuple[str, bytes]:
        return strata[patient], hashlib.sha256(f"{seed}/{patient}".encode()).digest()

    # Dealing each patient to the split that is furthest behind keeps every stratum, and the whole, in proportion.
    dealt: Counter[Split] = Counter()
    splits = {}
    for count, patient in enumerate(sorted(strata, key=place), 1):
        behind = {split: round(share * count - dealt[split], 9) for split, share in shares.items()}
        splits[patient] = max(behind, key=behind.__getitem__)
        dealt[splits[patient]] += 1
    return splits

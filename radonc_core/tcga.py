"""What a site needs to map its TCGA columns to features. Public: see docs/plugins.md."""

from radonc_core.contracts.site import TcgaCohort
from radonc_core.data.tcga.fields import (
    PATHOLOGIC_M,
    PATHOLOGIC_N,
    PATHOLOGIC_T,
    assessed,
    case,
    category,
    m_stage,
    node_count,
    performance,
    residual_margin,
    staged_before,
)

__all__ = [
    "PATHOLOGIC_M",
    "PATHOLOGIC_N",
    "PATHOLOGIC_T",
    "TcgaCohort",
    "assessed",
    "case",
    "category",
    "m_stage",
    "node_count",
    "performance",
    "residual_margin",
    "staged_before",
]

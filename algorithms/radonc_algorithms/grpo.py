"""Group relative policy optimisation: a sample's advantage is how far it beats the rest of its group."""

from __future__ import annotations

from collections.abc import Sequence
from statistics import fmean, stdev

from radonc_algorithms.onpolicy import OnPolicyAlgorithm
from radonc_core import Algorithm, Task, hookimpl

# As in TRL, which the tests hold this to.
_STABILISER = 1e-4


class GRPO(OnPolicyAlgorithm):
    def advantages(self, rewards: Sequence[float]) -> list[float]:
        mean, spread = fmean(rewards), stdev(rewards)
        return [(reward - mean) / (spread + _STABILISER) for reward in rewards]


@hookimpl
def radonc_algorithm() -> type[Algorithm[Task]]:
    return GRPO

"""The on-policy loop: sample, score, update, sync. Public, so that an outside algorithm can build on it."""

from radonc_algorithms.onpolicy.algorithm import OnPolicyAlgorithm, OnPolicySettings

__all__ = ["OnPolicyAlgorithm", "OnPolicySettings"]

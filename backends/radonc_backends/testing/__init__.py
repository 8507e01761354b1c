"""The tests that every backend must pass. Public, for the author of a new one. They need pytest and the train extra.

class TestMine(RolloutContract):
    @pytest.fixture(scope="class")
    def backend(self):
        with Mine() as backend:
            yield backend
"""

import pytest

pytest.register_assert_rewrite("radonc_backends.testing.contract")

from radonc_backends.testing.contract import ChatContract, RolloutContract  # noqa: E402
from radonc_backends.testing.tiny import build_tiny_model  # noqa: E402

__all__ = ["ChatContract", "RolloutContract", "build_tiny_model"]

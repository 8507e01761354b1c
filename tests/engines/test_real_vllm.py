"""Opt-in: set RADONC_TEST_VLLM to the python of an environment that has vLLM. See docs/backends.md."""

import os

import pytest

from radonc_backends.served.settings import ServerSettings
from radonc_backends.testing import RolloutContract
from radonc_backends.vllm.backend import VLLM

PYTHON = os.environ.get("RADONC_TEST_VLLM")
pytestmark = pytest.mark.skipif(not PYTHON, reason="set RADONC_TEST_VLLM to a python that has vLLM")


class TestVLLM(RolloutContract):
    @pytest.fixture(scope="class")
    @classmethod
    def backend(cls, tmp_path_factory):
        with VLLM(ServerSettings(python=PYTHON), logs=tmp_path_factory.mktemp("logs")) as backend:
            yield backend

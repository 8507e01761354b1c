"""The settings of a run. Each plugin checks its own section."""

from __future__ import annotations

import math
import string
from typing import Any, Literal, Self

from pydantic import ConfigDict, Field, field_validator, model_validator

from radonc_core.clinical.chart import DEFAULT_TEMPLATE
from radonc_core.contracts.plugin import PluginSettings
from radonc_core.contracts.task import Split

CONFIG_FORMAT = 1


class ModelConfig(PluginSettings):
    name: str = Field("HuggingFaceTB/SmolLM2-135M-Instruct", min_length=1)
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto"
    precision: Literal["auto", "bf16", "fp32"] = "auto"
    lora_rank: int = Field(0, ge=0)
    activation_checkpointing: bool = False


class SplitShares(PluginSettings):
    train: float = Field(0.6, ge=0)
    val: float = Field(0.1, ge=0)
    test: float = Field(0.3, ge=0)

    @model_validator(mode="after")
    def _add_up(self) -> Self:
        if not math.isclose(self.train + self.val + self.test, 1):
            raise ValueError("the three shares must add up to 1")
        return self

    def shares(self) -> dict[Split, float]:
        return {"train": self.train, "val": self.val, "test": self.test}


class DataConfig(PluginSettings):
    source: str = Field("synthetic", min_length=1)
    seed: int = 42
    size: int = Field(720, ge=1, le=1_000_000)
    splits: SplitShares = SplitShares()


class PromptConfig(PluginSettings):
    template: str = DEFAULT_TEMPLATE

    @field_validator("template")
    @classmethod
    def _has_known_fields(cls, template: str) -> str:
        fields = {part[1:] for part in string.Formatter().parse(template) if part[1] is not None}
        if ("chart", "", None) not in fields or fields - {(name, "", None) for name in ("chart", "site", "tags")}:
            raise ValueError("it needs {chart}, may have {site} and {tags}, and must double any other brace")
        return template


class EvalConfig(PluginSettings):
    split: Literal["val", "test"] = "test"
    max_cases: int | None = Field(None, ge=1)
    max_new_tokens: int = Field(256, ge=1)
    base: bool = True
    verifiers: tuple[str, ...] = ("graded", "risk_aware")


class PluginChoice(PluginSettings):
    """A plugin's name, beside settings that only the plugin can check."""

    model_config = ConfigDict(extra="allow")
    name: str

    @property
    def settings(self) -> dict[str, Any]:
        return dict(self.model_extra or {})


class RunConfig(PluginSettings):
    """A run's whole config. In YAML, each of `algorithms` is a top-level section under its name."""

    format_version: int = CONFIG_FORMAT
    preset: str = "quick"
    site: str | None = None
    env: str | None = None
    algo: str = "grpo"
    warm_start: str | None = "sft"
    seed: int = Field(42, ge=0, lt=2**31)
    out: str | None = None
    model: ModelConfig = ModelConfig()
    data: DataConfig = DataConfig()
    prompt: PromptConfig = PromptConfig()
    eval: EvalConfig = EvalConfig()
    verifier: PluginChoice = PluginChoice(name="graded")
    backend: PluginChoice = PluginChoice(name="auto")
    algorithms: dict[str, dict[str, Any]] = Field(default_factory=dict)

    @field_validator("format_version")
    @classmethod
    def _is_readable(cls, version: int) -> int:
        if version != CONFIG_FORMAT:
            raise ValueError(f"this radonc reads format {CONFIG_FORMAT}; upgrade it to read a later one")
        return version

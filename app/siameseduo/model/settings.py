"""The settings of one model."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field


class ModelSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    method: str = "siameseduo"
    options: dict[str, Any] = {}
    strategy: str | None = None
    budget: float = Field(0.01, ge=0, le=1)
    seed: int = Field(0, ge=0)
    engine: Literal["compiled", "torch"] = "compiled"
    device: str = "cpu"
    classes: list[str | int] = []
    max_queries_per_hour: int | None = Field(None, ge=0)
    max_open_queries: int = Field(1000, ge=0)
    query_lifetime: float = Field(86_400.0, gt=0, le=1e9)
    max_closed_queries: int = Field(1000, ge=1)

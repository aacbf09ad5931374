"""The settings of one model."""

from collections.abc import Sequence
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from siameseduo.durations import Duration
from siameseduo.limits import FEATURES, WINDOW_READINGS
from siameseduo.settings.monitoring import MonitoringSettings

Summary = Literal["mean", "std", "min", "max", "slope", "rms", "raw"]


class WindowSettings(BaseModel):
    """The `window` setting: how a source's recent readings are summarised for the classifier."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    size: int | None = Field(None, ge=2, le=WINDOW_READINGS)
    seconds: Duration | None = Field(None, gt=0)
    step: Duration | None = Field(None, gt=0)  # in readings or seconds, as the window is
    summaries: list[Summary] = ["mean", "std", "min", "max", "slope", "rms"]
    bands: int = Field(0, ge=0, le=FEATURES)
    max_gap: Duration | None = Field(None, gt=0)

    @model_validator(mode="before")
    @classmethod
    def _step_counts_as_the_window_does(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.get("size") and str(given.get("step"))[-1:] in "smhdw":
            raise ValueError("with size, step counts readings, so it takes no unit")
        return given

    @model_validator(mode="after")
    def _usable(self) -> Self:
        if (self.size is None) == (self.seconds is None):
            raise ValueError("give one of size and seconds")
        if not self.summaries and not self.bands:
            raise ValueError("give some summaries or bands")
        if self.size is None and "raw" in self.summaries:
            raise ValueError("a raw window needs a size, so that it always has as many values")
        if self.size and self.bands > self.size // 2:
            raise ValueError(f"a window of {self.size} has at most {self.size // 2} bands")
        if self.size and self.step and not self.step.is_integer():
            raise ValueError("step counts readings, so it must be a whole number")
        return self


class ModelSettings(MonitoringSettings):
    """All the settings of one model: what it watches for, and how its classifier learns."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    method: str = "adaptive"
    options: dict[str, Any] = {}
    strategy: str | None = None
    budget: float = Field(0.01, ge=0, le=1)
    seed: int = Field(0, ge=0)
    engine: Literal["compiled", "torch"] = "compiled"
    device: str = "cpu"
    classes: list[str | int] = []
    max_queries_per_hour: int | None = Field(None, ge=0)
    max_open_queries: int = Field(1000, ge=0)
    query_lifetime: Duration = Field(86_400.0, gt=0, le=1e9)
    max_closed_queries: int = Field(1000, ge=1)
    include: list[str] = []
    exclude: list[str] = []
    missing: list[float | str] = []
    counters: list[str] = []
    states: list[str] = []
    align: Duration | None = Field(None, gt=0)  # the time within which values make one row
    join: Duration | None = Field(None, gt=0)  # how long a field's last value stands
    window: WindowSettings | None = None

    @model_validator(mode="after")
    def _join_knows_its_fields(self) -> Self:
        is_open = not self.include or any("*" in name for name in self.include)
        if self.join and is_open and not self.align:
            raise ValueError("join needs each field named in include: no one message has them all")
        return self

    @property
    def is_stateful(self) -> bool:
        """Whether a row depends on its source's earlier readings."""
        return bool(self.window or self.join or self.align or self.counters)

    def classifies_readings(self, classes: Sequence[str], taught: Sequence[str]) -> bool:
        """Whether the plain classifier gets the readings that the checks do.

        In a monitor that knows only faults, it would call every healthy source one of them.
        """
        if self.classes or self.normal or self.baseline or self.window or self.join:
            return True
        if self.detect is False:
            return bool(self.budget or classes)
        return self.knows_normal(taught) or (self.detect is None and len(taught) > 1)

    @property
    def is_watched(self) -> bool:
        """Whether the learning half may keep a record of each source."""
        return bool(self.has_events or self.baseline)

    @property
    def is_ordered(self) -> bool:
        """Whether it matters that a reading is late."""
        return self.is_stateful or self.is_watched

    @property
    def orders_unnamed(self) -> bool:
        """The same, for the readings that have no source."""
        return self.is_stateful or self.watches("")

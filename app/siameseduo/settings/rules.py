"""What a user tells a model outright: limits, signals to ignore, and signals to work out."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from siameseduo.durations import Duration, format_duration
from siameseduo.limits import NAME_LENGTH
from siameseduo.names import matches
from siameseduo.settings.formulas import Formula, Selector


class Rule(BaseModel):
    """A hard limit, a signal to ignore or the one direction that matters, for patterns of names.

    >>> Rule(signals=["disk_*"], sources=["db-*"], above=90, hold="5m").text()
    'disk_* on db-*: above 90 for 5m'
    """

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    signals: list[str] = Field(min_length=1)
    sources: list[str] = Field(["*"], min_length=1)
    above: float | None = None
    below: float | None = None
    hold: Duration = Field(0.0, ge=0)  # how long the limit must be passed
    severity: Literal["notice", "warning", "critical"] = "warning"
    ignore: bool = False  # by all but limits and derived signals
    direction: Literal["up", "down"] | None = None  # a move the other way is no fault

    @field_validator("signals")
    @classmethod
    def _are_selectors(cls, patterns: list[str]) -> list[str]:
        for pattern in patterns:
            Selector.parse(pattern)
        return patterns

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not (self.is_limit or self.ignore or self.direction):
            raise ValueError("a rule needs one of above, below, ignore and direction")
        if not self.is_limit and (self.hold or self.severity != "warning"):
            raise ValueError("hold and severity belong to a limit, so give above or below")
        if self.ignore and self.direction:
            raise ValueError("an ignored signal has no direction, so give only one of the two")
        if self.above is not None and self.below is not None and self.below > self.above:
            raise ValueError(f"every value is above {self.above:g} or below {self.below:g}")
        return self

    @property
    def is_limit(self) -> bool:
        return self.above is not None or self.below is not None

    def covers(self, source: str) -> bool:
        return any(matches(source, pattern) for pattern in self.sources)

    def text(self) -> str:
        sides = {"above": self.above, "below": self.below}
        limit = " or ".join(f"{side} {at:g}" for side, at in sides.items() if at is not None)
        limit += f" for {format_duration(self.hold)}" if self.hold else ""
        parts = limit, "ignore" * self.ignore, self.direction and f"only {self.direction}"
        where = "" if self.sources == ["*"] else f" on {', '.join(self.sources)}"
        return f"{', '.join(self.signals)}{where}: {', '.join(filter(None, parts))}"


class RuleSettings(BaseModel):
    """A model's rules, and the formulas of its derived signals by name."""

    rules: list[Rule] = []
    derived: dict[str, str] = {}

    @field_validator("derived")
    @classmethod
    def _are_formulas(cls, derived: dict[str, str]) -> dict[str, str]:
        for name, text in derived.items():
            if not name.strip() or "{" in name or len(name) > NAME_LENGTH:
                raise ValueError(f"{name!r:.60} cannot name a signal: give a short name, no labels")
            try:
                used = [operand.selector.metric for operand in Formula(text).operands]
            except ValueError as error:
                raise ValueError(f"{name}: {error}") from None
            if again := next((each for each in used if each in derived), None):
                raise ValueError(f"{name}: {again} is derived too, so write its formula out")
        return derived

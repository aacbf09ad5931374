"""A model's settings for sources, events and queries."""

from collections.abc import Iterable
from typing import Literal, Self

from pydantic import Field, model_validator

from siameseduo.durations import Duration
from siameseduo.names import class_name
from siameseduo.settings.rules import RuleSettings


class MonitoringSettings(RuleSettings):
    """The part of a model's settings that decides its events and questions."""

    detect: bool | None = None  # by default, for the readings that have a source
    alarms_per_day: float = Field(2.0, gt=0, le=1000)
    conditions: list[str] = []  # the signals that others are judged by
    normal: list[str | int] = []  # the classes that open no event
    hold: Duration = Field(60.0, ge=0)
    clear: Duration = Field(60.0, ge=0)
    novelty_events: bool | None = None
    silent_after: Duration | None = Field(None, gt=0)
    frozen_after: Duration | None = Field(None, gt=0)
    frozen_features: list[str] = []
    forget_after: Duration = Field(30 * 86_400.0, gt=0)
    predictions: Literal["all", "changes", "none"] = "all"
    baseline: int | None = Field(None, ge=1)  # how many of a source's first readings set it
    baseline_as: Literal["difference", "share"] = "difference"
    tolerance: float | None = Field(None, gt=0)  # in deviations; past it, a reading is novel
    questions_per_day: int | None = Field(None, ge=0)
    questions_per_source: int = Field(3, ge=1)
    trend: Duration = Field(300.0, ge=0)
    range_examples: int = Field(24, ge=1, le=1000)
    range_margin: float = Field(0.15, ge=0, lt=0.5)  # the share at each end that is not sampled
    range_slack: Duration = Field(300.0, ge=0)
    pin_first: int = Field(24, ge=0)

    @model_validator(mode="after")
    def _tolerance_has_its_measure(self) -> Self:
        if self.tolerance and not self.baseline:
            raise ValueError("tolerance is measured from a baseline, so it needs `baseline`")
        return self

    @property
    def normal_classes(self) -> list[str | int]:
        """With none, there are no fault events."""
        return self.normal or ([] if self.detect is False else ["normal"])

    @property
    def raises_novelty(self) -> bool:
        """The detector does that job for each source, with far fewer false alarms."""
        usual = bool(self.tolerance or (self.normal and not self.detect))
        return usual if self.novelty_events is None else self.novelty_events

    def is_fault(self, label: str) -> bool:
        normal = [class_name(name).casefold() for name in self.normal_classes]
        return bool(normal) and label.casefold() not in normal

    def knows_normal(self, taught: Iterable[str]) -> bool:
        """Until it has been shown a normal class, a model would call every reading a fault."""
        return bool(self.normal_classes) and not all(map(self.is_fault, taught))

    @property
    def has_events(self) -> bool:
        return self.detect is None or self._asks_for_events

    @property
    def _asks_for_events(self) -> bool:
        return bool(self.checks_signals("") or self.normal or self.silent_after)

    def checks_signals(self, source: str) -> bool:
        """Whether the source's signals go to the checks. Readings with no source are named ""."""
        is_asked = self.detect or self.frozen_after or self.rules
        return bool(is_asked or (source and self.detect is None))

    def watches(self, source: str) -> bool:
        """Whether the source has a record, with its events or its baseline."""
        return bool(self.checks_signals(source) or self._asks_for_events or self.baseline)

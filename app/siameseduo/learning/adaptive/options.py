"""The adaptive method's own settings."""

from typing import Literal, Self, get_args

from pydantic import Field, model_validator

from siameseduo.learning.adaptive.convolutions import SHORTEST
from siameseduo.learning.method import Options

Member = Literal["siamese", "independent", "correlated", "clusters", "neighbours", "matches"]
Mechanism = Literal[
    "stacking",
    "calibration",
    "convolutions",
    "unlabelled",
    "label_alarms",
    "recall",
    "departures",
    "last_label",
    "smoothing",
    "saving",
    "choice",
]
MEMBERS: tuple[Member, ...] = get_args(Member)


class AdaptiveOptions(Options):
    """What the `options` setting may hold for the adaptive method."""

    memory: int = Field(512, ge=32, le=8192)  # examples
    series: int | None = Field(None, ge=SHORTEST)  # the length of each, if readings are series
    without: tuple[Member | Mechanism, ...] = ()

    @model_validator(mode="after")
    def _keep_a_member(self) -> Self:
        if not self.members:
            raise ValueError("`without` must leave one member of the committee")
        return self

    @property
    def members(self) -> list[Member]:
        return [member for member in MEMBERS if member not in self.without]

    def uses(self, part: Member | Mechanism) -> bool:
        return part not in self.without

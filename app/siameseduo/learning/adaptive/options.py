"""The adaptive method's own settings."""

from typing import Literal, Self, get_args

from pydantic import Field, model_validator

from siameseduo.learning.adaptive.convolutions import SHORTEST
from siameseduo.learning.options import Options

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
# Parts that earlier releases had. Settings may still name them.
Removed = Literal["forest", "doubt", "reading_alarms", "augmentation_checks"]
MEMBERS: tuple[Member, ...] = get_args(Member)


class AdaptiveOptions(Options):
    memory: int = Field(512, ge=32, le=8192)  # examples
    series: int | None = Field(None, ge=SHORTEST)  # the length of each, if readings are series
    without: tuple[Member | Mechanism | Removed, ...] = ()
    augmentation_checks: bool = False  # no longer does anything

    @model_validator(mode="after")
    def _keep_a_member(self) -> Self:
        if set(self.without) >= {*MEMBERS, "forest"}:
            raise ValueError("`without` must leave one member of the committee")
        return self

    @property
    def members(self) -> list[Member]:
        """Where only the forest was left, the neighbours stand in."""
        return [member for member in MEMBERS if member not in self.without] or ["neighbours"]

    def uses(self, part: Member | Mechanism) -> bool:
        return part not in self.without

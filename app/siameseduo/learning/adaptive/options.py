"""The adaptive method's own settings."""

from typing import Literal, Self, get_args

from pydantic import Field, model_validator

from siameseduo.learning.options import Options

Member = Literal[
    "siamese", "independent", "correlated", "clusters", "neighbours", "matches", "forest"
]
Mechanism = Literal[
    "stacking",
    "calibration",
    "augmentation_checks",
    "unlabelled",
    "label_alarms",
    "reading_alarms",
    "recall",
    "doubt",
    "last_label",
    "smoothing",
    "saving",
    "choice",
]
MEMBERS: tuple[Member, ...] = get_args(Member)


class AdaptiveOptions(Options):
    memory: int = Field(512, ge=32, le=8192)  # examples
    augmentation_checks: bool = False  # they cost time, and have shown no gain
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
        wanted = self.augmentation_checks or part != "augmentation_checks"
        return wanted and part not in self.without

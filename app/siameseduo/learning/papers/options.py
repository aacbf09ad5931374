"""The papers' hyperparameters."""

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from siameseduo.learning.options import Options

_NARROW = 3  # the paper's synthetic streams have up to three features


class PaperOptions(Options):
    encoder: tuple[PositiveInt, ...] | None = Field(None, min_length=1)
    rate: PositiveFloat | None = None
    l2: float = Field(1e-4, ge=0)
    rectified: bool = False
    memory: PositiveInt = 10
    s2_hidden: PositiveInt = 16
    s2_rate: PositiveFloat = 0.001
    s2_l2: float = Field(1e-4, ge=0)
    interpolations: NonNegativeInt = 3
    extrapolations: NonNegativeInt = 3
    noises: NonNegativeInt = 3

    def layers_for(self, width: int) -> list[int]:
        """The input and hidden sizes. Left unsaid, they are the paper's for data of this width."""
        return [width, *(self.encoder or ((32, 32) if width <= _NARROW else (128, 64)))]

    def rate_for(self, width: int) -> float:
        return self.rate or (0.01 if width <= _NARROW else 0.001)

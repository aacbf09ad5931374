"""An anomaly as a whole, in a few numbers by which it is compared with those that were reviewed.

Reviews are stored with these, so the numbers' places and meanings are fixed.
"""

from collections.abc import Sequence
from typing import Self

import numpy as np
from msgspec import Struct

from siameseduo.learning.method import Floats

SCORE, DURATION = range(2)  # logarithms
WHOLE, EACH = 2, 4
# Then, for each signal and squashed: its evidence now, signed; its mean distance from its usual
# value, and the spread of that distance, in its usual spreads; and how much more it moves.
STRENGTH, MEAN, SPREAD, SHAKE = range(EACH)
MOST_SIGNALS = 64


class Signature(Struct, frozen=True, array_like=True):
    """Describes the signals that were most involved. Any other counts as having been usual.

    >>> signature = Signature.of(["flow"], np.array([0.5, 1, 2, 2, 0, 0]))
    >>> [part.tolist() for part in signature.arrays()]
    [[0.5, 1.0], [[2.0, 2.0, 0.0, 0.0]]]
    """

    names: tuple[str, ...] = ()
    values: bytes = b""  # float16s

    @classmethod
    def of(cls, names: Sequence[str], values: Floats) -> Self:
        each = values[WHOLE:].reshape(-1, EACH)[: len(names)]
        weights = np.abs(each[:, STRENGTH]) + np.abs(each[:, MEAN])
        kept = np.sort(np.argsort(-weights, kind="stable")[:MOST_SIGNALS])
        packed = np.concatenate([values[:WHOLE], each[kept].ravel()]).astype("<f2").tobytes()
        return cls(tuple(names[place] for place in kept.tolist()), packed)

    def arrays(self) -> tuple[Floats, Floats]:
        """The numbers for the whole, and a row for each signal."""
        values = np.frombuffer(self.values, "<f2").astype(np.float32)
        return values[:WHOLE], values[WHOLE:].reshape(-1, EACH)

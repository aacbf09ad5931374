"""An episode as a whole, in a few numbers for each signal. Their places are stored."""

from collections.abc import Sequence

import numpy as np

from siameseduo.learning.method import Floats

SCORE, DURATION = range(2)  # logarithms
WHOLE, EACH = 2, 4
# Then, for each signal and squashed: its evidence now, signed; its mean distance from its usual
# value, and the spread of that distance, in its usual spreads; and how much more it moves.
STRENGTH, MEAN, SPREAD, SHAKE = range(EACH)


def packed(signature: Floats) -> bytes:
    return signature.astype("<f2").tobytes()


def unpacked(signatures: Sequence[bytes], width: int) -> Floats:
    size = 2 * (WHOLE + EACH * width)
    joined = b"".join([each[:size].ljust(size, b"\0") for each in signatures])
    return np.frombuffer(joined, "<f2").astype(np.float32).reshape(-1, size // 2)


def directions(stack: Floats, kinds: Sequence[int]) -> Floats:
    """Rows of length 1, in which each of these kinds of number has an equal share."""
    return _unit(np.hstack([_unit(stack[:, WHOLE + kind :: EACH]) for kind in kinds]))


def reach(stack: Floats) -> Floats:
    """About the logarithm of how far out each one's furthest signal lay."""
    return np.asarray(np.abs(stack[:, WHOLE + MEAN :: EACH]).max(axis=1))


def _unit(rows: Floats) -> Floats:
    return np.asarray(rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-9))


def rearranged(signature: bytes, places: Sequence[int | None]) -> bytes:
    """For other signals: each with the place that it had, if any."""
    [values] = unpacked([signature], 1 + max(filter(None, places), default=0))
    each = np.vstack([values[WHOLE:].reshape(-1, EACH), np.zeros(EACH)])
    chosen = each[[-1 if place is None else place for place in places]]
    return packed(np.concatenate([values[:WHOLE], chosen.ravel()]))

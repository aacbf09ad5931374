"""The papers' pairs: as many alike as unlike, the alike ones first."""

import numpy as np

from siameseduo.learning.method import Floats, Integers


def balanced_pairs(labels: Integers, rng: np.random.Generator) -> tuple[Integers, Floats]:
    """Pairs of indices into the sorted `labels`, and 1 for each pair within a class.

    The order is left unshuffled: the published figures depend on that.
    """
    points = np.arange(len(labels))
    class_end = np.searchsorted(labels, labels, side="right")
    # Runs of (point, first partner, partners), so that the larger side is never written out.
    alike = (
        np.concatenate([points, points]),
        np.concatenate([points, points + 1]),
        np.concatenate([np.ones_like(points), class_end - points - 1]),
    )
    unlike = (points, class_end, len(labels) - class_end)
    size = int(min(alike[2].sum(), unlike[2].sum()))
    pairs = np.concatenate([_draw(*alike, size, rng), _draw(*unlike, size, rng)])
    return pairs, np.repeat(np.array([1, 0], np.float32), size)


def _draw(
    left: Integers, first: Integers, partners: Integers, size: int, rng: np.random.Generator
) -> Integers:
    total, ends = int(partners.sum()), np.cumsum(partners)
    if total == size:
        chosen, run = np.arange(size), np.repeat(np.arange(len(left)), partners)
    else:
        chosen = rng.choice(total, size, replace=False)
        run = np.searchsorted(ends, chosen, side="right")
    return np.column_stack([left[run], (first - ends + partners)[run] + chosen])

"""Whether methods differ, given scores on the same seeds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy import stats

ALPHA = 0.05


@dataclass(frozen=True)
class Difference:
    better: str
    worse: str
    by: float
    p: float
    significant: bool  # only if the ANOVA is too: that is what protects Fisher's test


@dataclass(frozen=True)
class Significance:
    repeats: int
    f: float
    degrees: tuple[int, int]
    p: float
    least_difference: float
    differences: list[Difference]

    def __str__(self) -> str:
        return f"F{self.degrees} = {self.f:,.1f}, {p_text(self.p)}"


def p_text(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def significance(scores: Mapping[str, Sequence[float]]) -> Significance | None:
    """Repeated-measures ANOVA, then Fisher's least significant difference on its error term.

    Uses the repeats that every method has. None with fewer than two methods or two repeats.

    >>> print(significance({"adaptive": [0.91, 0.94, 0.92], "actiq": [0.80, 0.86, 0.79]}))
    F(1, 2) = 53.9, p = 0.018
    """
    repeats = min(map(len, scores.values()), default=0)
    if len(scores) < 2 or repeats < 2:
        return None
    table = np.array([values[:repeats] for values in scores.values()])
    means = table.mean(axis=1)
    residuals = table - means[:, None] - table.mean(axis=0) + table.mean()
    degrees = len(scores) - 1, (len(scores) - 1) * (repeats - 1)
    # Scores that never vary leave no error but rounding's, which must not decide anything.
    error = max(float((residuals**2).sum()) / degrees[1], 1e-24)
    f = float(repeats * means.var(ddof=1) / error)
    p = float(stats.f.sf(f, *degrees))
    standard_error = float(np.sqrt(2 * error / repeats))
    ranked = sorted(zip(scores, means.tolist(), strict=True), key=lambda each: -each[1])
    differences = []
    for (better, high), (worse, low) in combinations(ranked, 2):
        pair_p = float(2 * stats.t.sf((high - low) / standard_error, degrees[1]))
        differences.append(Difference(better, worse, high - low, pair_p, max(p, pair_p) < ALPHA))
    least = float(stats.t.isf(ALPHA / 2, degrees[1])) * standard_error
    return Significance(repeats, f, degrees, p, least, differences)

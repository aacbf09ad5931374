"""Learns a signal's reference from a week of its hours: its level at each load, and its spread."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from siameseduo.checks.drift.history import middles
from siameseduo.signals.batch import Numbers

DAYS = 7  # a whole week, so that weekends are part of it
_FEWEST_DAYS = 4  # at work
_WILD = 4  # deviations; an hour further out is left out of the fit


def fit(signals: NDArray[Any], places: NDArray[Any], hours: Numbers, loads: Numbers) -> None:
    """Give a reference to each of these signals that has enough hours, which are newest first."""
    counts = (~np.isnan(hours)).reshape(len(hours), -1, 24).sum(2)
    enough = (counts > 0).sum(1) >= _FEWEST_DAYS
    places, hours, counts = places[enough], hours[enough], counts[enough]
    if not len(places):
        return
    hours_a_day = np.ceil(counts.sum(1) / (counts > 0).sum(1))
    slopes = _slopes(hours, loads)
    slopes[signals["is_load"][places]] = 0
    rest = hours - slopes @ np.nan_to_num(loads)
    days = middles(rest, 24, hours_a_day / 3)
    pace, spread = trend(days)
    level = median(days)
    within = np.abs(rest - np.repeat(days, 24, axis=1))
    signals["level"][places], signals["slopes"][places] = level, slopes
    swing = quantile(within, 0.95)
    noise = _noise(rest + np.outer(pace, np.arange(rest.shape[1]) / 24))
    signals["swing"][places] = swing
    signals["unit"][places] = unit = np.fmax(spread, np.fmax(noise / 2, swing / 8))
    signals["pace"][places] = np.where(np.abs(pace) * DAYS > 2 * unit, pace, 0)
    signals["hours_a_day"][places] = hours_a_day


def trend(days: Numbers) -> tuple[Numbers, Numbers]:
    """Each row's rise a day, and the range of its days about that line, bar the oddest."""
    later, earlier = np.triu_indices(days.shape[1], 1)
    pace = np.nan_to_num(median((days[:, later] - days[:, earlier]) / (earlier - later)))
    rest = days + np.outer(pace, np.arange(days.shape[1]))
    rest -= median(rest)[:, None]
    rest[np.arange(len(rest)), np.argmax(np.nan_to_num(np.abs(rest)), axis=1)] = 0
    return pace, 1.25 * (np.fmax.reduce(rest, axis=1) - np.fmin.reduce(rest, axis=1))


def quantile(rows: Numbers, share: float) -> Any:
    """Of each row's values that are not NaN, or NaN if it has none. Numpy's own is far slower."""
    ranked, at = np.sort(rows, axis=1), share * ((~np.isnan(rows)).sum(1) - 1)
    each = np.arange(len(rows))
    return (
        np.asarray(ranked[each, np.floor(at).astype(int)] + ranked[each, np.ceil(at).astype(int)])
        / 2
    )


def median(rows: Numbers) -> Any:
    return quantile(rows, 0.5)


def _noise(hours: Numbers) -> Any:
    """The deviation of an hour from the one before that had a value."""
    order = np.argsort(np.isnan(hours), axis=1, kind="stable")
    return 1.05 * median(np.abs(np.diff(np.take_along_axis(hours, order, axis=1))))


def _slopes(hours: Numbers, loads: Numbers) -> Numbers:
    """By least squares. Time has a term of its own, so that wear is not put down to a load."""
    terms = np.vstack([loads, np.ones(hours.shape[1]), np.linspace(-1, 1, hours.shape[1])])
    known = ~np.isnan(hours) & ~np.isnan(loads).any(0)
    terms = np.nan_to_num(terms)
    sizes = np.sqrt((terms[:, known.any(0)] ** 2).sum(1) / max(known.any(0).sum(), 1))
    terms /= (sizes := np.where(sizes > 1e-9, sizes, np.inf))[:, None]
    values = np.where(known, hours - median(hours)[:, None], 0)
    used = known & (np.abs(values) <= 3 * np.quantile(np.abs(values), 0.95, axis=1)[:, None])
    for _ in range(3):
        squares = np.einsum("sh,ih,jh->sij", used, terms, terms) + 0.01 * np.eye(len(terms))
        found = np.linalg.solve(squares, ((values * used) @ terms.T)[..., None])[..., 0]
        misses = np.where(known, np.abs(values - found @ terms), np.nan)
        used = misses <= _WILD * 1.5 * median(misses)[:, None]
    return np.asarray((found / sizes)[:, : len(loads)])

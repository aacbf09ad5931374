"""Raw units to bounded numbers of about unit spread, whatever spikes and gaps they hold."""

import numpy as np

from siameseduo.learning.jit import kernel
from siameseduo.learning.method import Floats, Integers, State

_TAILS = (0.1, 0.02)  # shares at each end
_KNEE = 1.75  # values are left straight up to here, and grow only logarithmically beyond
_FARTHEST_KNEE = 10.0
_BEND = 0.2  # the slope just beyond the knee
_LIMIT = 1e4


def fit_scaling(rows: Floats) -> State:
    """Each feature's centre and scale, from its range without the tails."""
    columns = np.sort(rows.T / 4, axis=1)  # quartered, so that no difference overflows
    last = np.maximum((~np.isnan(columns)).sum(axis=1) - 1, 0)
    cuts = np.minimum(np.ceil(np.outer(last, _TAILS)), last[:, None] // 4).astype(np.int64)
    ranks = np.column_stack([cuts, last[:, None] - cuts, last // 2])
    low, lowest, high, highest, median = np.nan_to_num(np.take_along_axis(columns, ranks, axis=1).T)
    # About a normal's deviation, or somewhat more for a feature that seldom moves.
    scale = np.clip((highest / 2 - lowest / 2) / 4.5, (high - low) / 4, (high - low) / 2) * 6
    for feature in np.flatnonzero(scale == 0):
        # Nearly constant: its rare departures are all there is to go by.
        departures = np.sort(np.abs(columns[feature] - median[feature]))
        departures = departures[departures > 0]
        typical = departures[len(departures) // 2] if len(departures) > 2 else 0
        scale[feature] = 2 * typical or abs(median[feature]) or 1
    knees = np.outer([-_KNEE, _KNEE], np.ones(len(scale))).astype(np.float32)
    return {"centre": 2 * (low + high), "scale": scale, "knees": knees}


def with_room_for(scaling: State, rows: Floats, labels: Integers) -> State:
    """Move the knees out past every class's median, or a rare fault would be bent into the rest.

    `labels` are sorted.
    """
    counts = np.unique(labels, return_counts=True)[1]
    table = np.full((len(counts), counts.max(), rows.shape[1]), np.nan, np.float32)
    table[np.arange(counts.max()) < counts[:, None]] = _straight(scaling, rows)
    table.sort(axis=1)
    middle = np.maximum((~np.isnan(table)).sum(axis=1, keepdims=True) - 1, 0) // 2
    medians = np.nan_to_num(np.take_along_axis(table, middle, axis=1)[:, 0])
    reach = np.clip([0.5 - medians.min(axis=0), 0.5 + medians.max(axis=0)], _KNEE, _FARTHEST_KNEE)
    return scaling | {"knees": (reach * [[-1], [1]]).astype(np.float32)}


def scaled(scaling: State, rows: Floats) -> Floats:
    """Float32, within 16 of zero. A missing value stays NaN."""
    values = _straight(scaling, rows)
    tails = _cut_tails(values, *scaling["knees"].copy())
    np.arcsinh(tails, out=tails)
    tails *= 3 * _BEND
    values += tails
    return values


def in_scales(scaling: State, departures: Floats) -> Floats:
    if not departures.shape[1]:
        return departures.astype(np.float32)
    return _straight(scaling | {"centre": np.zeros(departures.shape[1])}, departures)


def unbent(knees: Floats, points: Floats, spread: Floats) -> Floats:
    """In spreads, with the tails mostly let out again, to tell how far out a reading is."""
    low, high = knees.copy()
    return _unbent(np.array(points, np.float32), low, high, 1 / spread.astype(np.float32))


def _straight(scaling: State, rows: Floats) -> Floats:
    floats = (
        np.require(a, np.float64, ["C", "W"]) for a in (rows, scaling["centre"], scaling["scale"])
    )
    return _standardised(*floats)


# Kernels, because with a thousand features each pass of numpy's costs as much as a network.
@kernel
def _standardised(rows: Floats, centre: Floats, scale: Floats) -> Floats:
    values = np.empty(rows.shape, np.float32)
    for row in range(len(rows)):
        for column in range(len(centre)):
            value = (rows[row, column] - centre[column]) / scale[column]
            values[row, column] = (
                _LIMIT if value > _LIMIT else -_LIMIT if value < -_LIMIT else value
            )
    return values


@kernel
def _cut_tails(values: Floats, low: Floats, high: Floats) -> Floats:
    """Hold `values` within the knees, in place, and give a third of what lay beyond."""
    tails = np.empty_like(values)
    for row in range(len(values)):
        for column in range(len(low)):
            inner = min(max(values[row, column], low[column]), high[column])
            tails[row, column] = (values[row, column] - inner) / np.float32(3)
            values[row, column] = inner
    return tails


@kernel
def _unbent(points: Floats, low: Floats, high: Floats, gain: Floats) -> Floats:
    slope, one, growth = np.float32(1 / _BEND), np.float32(1), np.float32(0.1)
    for row in range(len(points)):
        for column in range(len(low)):
            inner = min(max(points[row, column], low[column]), high[column])
            tail = (points[row, column] - inner) * slope
            points[row, column] = (inner + tail * (one + abs(tail) * growth)) * gain[column]
    return points

"""Raw units to bounded numbers of about unit spread, whatever spikes and gaps they hold."""

import numpy as np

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
    inner = _within(scaling["knees"], values)
    return np.asarray(inner + 3 * _BEND * np.arcsinh((values - inner) / 3))


def unbent(knees: Floats, points: Floats) -> Floats:
    """Scaled values with their tails mostly let out again, to tell how far out a reading is."""
    inner = _within(knees, points)
    tails = (points - inner) / _BEND
    return np.asarray(inner + tails * (1 + np.abs(tails) / 10))


def _straight(scaling: State, rows: Floats) -> Floats:
    with np.errstate(over="ignore"):
        values = rows - scaling["centre"]
        values /= scaling["scale"]
    return np.asarray(values.clip(-_LIMIT, _LIMIT, out=values), np.float32)


def _within(knees: Floats, values: Floats) -> Floats:
    return np.asarray(np.minimum(np.maximum(values, knees[0]), knees[1]))

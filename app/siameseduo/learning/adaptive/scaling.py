"""Raw units to bounded numbers of about unit spread, whatever spikes and gaps they hold."""

import numpy as np

from siameseduo.learning.method import Floats, State

_TAIL = 0.1
_WIDE=6
_KNEE = 1.75  # scaled values grow only logarithmically beyond this
_BEND = 0.2
_LIMIT = 1e4


def fit_scaling(rows: Floats) -> State:
    """Each feature's median, and a quarter of its range without the tails."""
    columns = np.sort(rows.T / 4, axis=1)  # quartered, so that no difference overflows
    last = np.maximum((~np.isnan(columns)).sum(axis=1) - 1, 0)
    cuts = np.minimum(np.ceil(np.outer(last, [_TAIL, 0.02])), last[:, None] // 4).astype(np.int64)
    ranks = np.column_stack([cuts, last[:, None] - cuts, last // 2])
    low, lowest, high, highest, centre = np.nan_to_num(np.take_along_axis(columns, ranks, axis=1).T)
    scale = np.maximum((high - low) * 1.5, (highest - lowest) * (4/_WIDE))
    centre=np.where(high>low,low/2+high/2,centre)
    for feature in np.flatnonzero(scale == 0):
        # Nearly constant: its rare departures are all there is to go by.
        departures = np.sort(np.abs(columns[feature] - centre[feature]))
        departures = departures[departures > 0]
        typical = departures[len(departures) // 2] if len(departures) > 2 else 0
        scale[feature] = 2 * typical or abs(centre[feature]) or 1
    return {"centre": 4 * centre, "scale": scale}


def scaled(scaling: State, rows: Floats) -> Floats:
    """Float32, within about 7 of zero. A missing value stays NaN."""
    with np.errstate(over="ignore"):
        values = rows - scaling["centre"]
        values /= scaling["scale"]
    bounded = values.clip(-_LIMIT, _LIMIT, out=values).astype(np.float32)
    inner = bounded.clip(-_KNEE, _KNEE)
    return np.asarray(inner + 3 * _BEND * np.arcsinh((bounded - inner) / 3))


def unbent(points: Floats) -> Floats:
    """Scaled values with their tails let out again, for telling how far out a reading is."""
    inner = points.clip(-_KNEE, _KNEE)
    return np.asarray(inner + (points - inner) / _BEND)


def rebent(points: Floats) -> Floats:
    inner = points.clip(-_KNEE, _KNEE)
    return np.asarray(inner + (points - inner) * _BEND)

"""Raw units to bounded numbers of about unit spread, whatever spikes and gaps they hold."""

import numpy as np

from siameseduo.learning.method import Floats, State

_TAIL = 0.02  # the share at each end that cannot move the scale
_KNEE = 3.0  # scaled values grow only logarithmically beyond this
_LIMIT = 300.0


def fit_scaling(rows: Floats) -> State:
    """Each feature's median, and a quarter of its range without the tails."""
    columns = np.sort(rows.T / 4, axis=1)  # quartered, so that no difference overflows
    last = np.maximum((~np.isnan(columns)).sum(axis=1) - 1, 0)
    cut = np.minimum(np.ceil(_TAIL * last), last // 4).astype(np.int64)
    low, centre, high = np.nan_to_num(
        np.take_along_axis(columns, np.column_stack([cut, last // 2, last - cut]), axis=1).T
    )
    scale = high - low
    for feature in np.flatnonzero(scale == 0):
        # Nearly constant: its rare departures are all there is to go by.
        departures = np.sort(np.abs(columns[feature] - centre[feature]))
        departures = departures[departures > 0]
        typical = departures[len(departures) // 2] if len(departures) > 2 else 0
        scale[feature] = 2 * typical or abs(centre[feature]) or 1
    return {"centre": 4 * centre, "scale": scale}


def scaled(scaling: State, rows: Floats) -> Floats:
    """Float32, within about 16 of zero. A missing value stays NaN."""
    with np.errstate(over="ignore"):
        values = rows - scaling["centre"]
        values /= scaling["scale"]
    bounded = values.clip(-_LIMIT, _LIMIT, out=values).astype(np.float32)
    return np.asarray(_KNEE * np.arcsinh(bounded / _KNEE))

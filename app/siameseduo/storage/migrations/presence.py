"""Starts the presence check's records from what format 2 kept of a source."""

import zlib
from collections.abc import Sequence
from math import inf, isfinite

import numpy as np

from siameseduo.checks.presence import records
from siameseduo.checks.presence.records import FROZEN, MISSING
from siameseduo.signals.table import SavedRecords


def presence_records(
    names: Sequence[str], last_time: float, step: float, features: Sequence[str], held: bytes
) -> SavedRecords:
    """For `Learned.records["presence"]`, whose places are `names`.

    Format 2 did not learn when a source rests. So however old it is, it starts young, and its
    first night or weekend is a notice. `held` is `Movement.held`: the value of each of `features`,
    and then when each last moved. With it, the time towards `frozen_after` goes on counting.
    """
    source, signals = np.zeros(1, records.SOURCE), np.zeros(len(names), records.SIGNAL)
    if isfinite(last_time):
        source["first"] = source["time"] = last_time
        source["readings"], source["step"] = records.READINGS_FOR_A_PACE, step
        source["patience"] = max(records.MARGIN * step, records.LEAST_WAIT)
    if isfinite(last_time) and len(held) == 16 * len(features):
        places = {name: place for place, name in enumerate(names)}
        for name, value, moved_at in zip(
            features, *np.frombuffer(held).reshape(2, -1), strict=True
        ):
            if name in places and isfinite(value) and isfinite(moved_at):
                signal = signals[places[name]]
                signal["value"] = signal["low"] = signal["high"] = signal["average"] = value
                signal["is_begun"], signal["resolution"] = True, inf
                signal["lapses"]["first"] = signal["lapses"]["since"][MISSING] = last_time
                signal["lapses"]["since"][FROZEN] = moved_at
    data = source.tobytes() + signals.tobytes()
    return SavedRecords(records.FORMAT, zlib.crc32(data), data)

"""From a history with no labels to what the detector learns of each source."""

import numpy as np

from siameseduo.checks.classifier.reader import FeatureReader, batches
from siameseduo.checks.usual import Detector, Opened
from siameseduo.errors import InputError
from siameseduo.learning.method import Floats
from siameseduo.monitor.learned import Learned
from siameseduo.setup.history import History


def warm_up(history: History, reader: FeatureReader, alarms_per_day: float) -> dict[str, Learned]:
    """`reader` then has the model's schema, if it had none."""
    learned = {}
    for source in history.rows:
        signals, times, values = signals_of(history, source, reader)
        detector = Detector(len(signals), alarms_per_day)
        slots = np.full(len(times), slot := detector.add())
        changes = detector.observe(slots, times, values)
        if changes and isinstance(last := changes[-1], Opened):
            # Its event is not published. If the anomaly goes on, the live readings raise it.
            detector.reset(slot)
            before = times < last.since
            detector.observe(slots[before], times[before], values[before])
        learned[source] = Learned(signals, detector.dump(slot), detector.warm_until(slot))
    return learned


def signals_of(
    history: History, source: str, reader: FeatureReader
) -> tuple[tuple[str, ...], Floats, Floats]:
    """The names, times and values that a worker would give its detector."""
    readings, times, values = history.readings(history.rows[source]), [], []
    for batch, is_last in batches(readings):
        rows = reader.signals(batch, is_last)
        for _, cause in rows.refused:
            raise InputError(f"source {source!r}: {cause}")
        times += [reading.time for reading in rows.readings]
        values += [rows.matrix] if rows.readings else []
    if reader.schema is None or not values:
        raise InputError(f"source {source!r} has none of the model's features")
    return reader.schema.fields.names, np.array(times), np.concatenate(values)

"""CPU time from a record to a row of features, for each format.

The yardstick reads plain JSON and nothing else: no paths, no windows and no notices.
"""

import time
from datetime import datetime
from functools import partial
from operator import itemgetter

import numpy as np

from siameseduo.checks.classifier.reader import FeatureReader
from siameseduo.messages.readings import Reading, ReadingDecoder
from siameseduo.messages.records import json_object, origin
from siameseduo.names import DEFAULT_MODEL, name_text
from siameseduo.settings.input import InputSettings
from siameseduo.settings.model import ModelSettings
from tests.messages.producers import RegistryServer, every_format, record

FEATURES = {f"sensor{at}": 70.123 + at for at in range(8)}
BATCH, ROUNDS = 500, 60


def plain_time(value):
    moment = datetime.fromisoformat(value)
    if moment.tzinfo is None:
        raise ValueError(value)
    return moment.timestamp()


def plain_reading(record):
    message = json_object(record.value)
    id, model = message.pop("id", None), message.pop("model", None)
    source, time = message.pop("source", None), message.pop("timestamp", None)
    if source is None:
        source = record.key.decode(errors="backslashreplace") if record.key else ""
    return Reading(
        origin(record) if id is None else name_text(id, "id"),
        DEFAULT_MODEL if model is None else name_text(model, "model"),
        name_text(source, "source"),
        record.timestamp / 1000 if time is None else plain_time(time),
        message.get("features", message),
        record,
    )


def yardstick(records):
    rows = [reading.features for reading in [plain_reading(each) for each in records]]
    matrix = np.array(list(map(itemgetter(*FEATURES), rows)), np.float64)
    matrix[np.isinf(matrix)] = np.nan


def product(decoder, reader, records):
    readings, refusals = decoder.decode(records)
    assert not refusals and not reader.read(readings).refused


def main():
    with RegistryServer() as registry:
        formats = every_format(registry, "pump-7", 1_700_000_000, FEATURES)
        cases = {name: (layout, {}, value) for name, (layout, value) in formats.items()}
        plain = formats["plain"][1]
        cases["plain, windows of 64"] = {}, {"window": {"size": 64, "bands": 8}}, plain
        runs = {"yardstick": partial(yardstick, [record(plain)] * BATCH)}
        for name, (layout, model, value) in cases.items():
            shared = {"registry": {"url": registry.url}} if "format" in layout else {}
            parts = (
                ReadingDecoder(InputSettings(**layout, **shared)),
                FeatureReader(ModelSettings(**model)),
            )
            runs[name] = partial(product, *parts, [record(value)] * BATCH)
        seconds = {name: [] for name in runs}
        for _ in range(ROUNDS):
            for name, run in runs.items():
                started = time.process_time()
                run()
                seconds[name].append(time.process_time() - started)
    for name, taken in seconds.items():
        ratio = np.median(np.divide(taken, seconds["yardstick"]))
        print(f"{name:22}{np.median(taken) / BATCH * 1e6:6.1f} us a reading {ratio:6.2f} x")


if __name__ == "__main__":
    main()

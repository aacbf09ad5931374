"""The messages that every contender is given."""

import json
from dataclasses import dataclass

import numpy as np
import orjson

from siameseduo.tables import TableOptions, read_table
from siameseduo_replay.datasets.synthetic import generate
from tests.messages.telemetry import prometheus_sample

TAUGHT = 300
SOURCES = 64


@dataclass
class Workload:
    name: str
    features: np.ndarray
    labels: list
    toml = "detect = false"  # the classifier alone, as its peers are
    records_a_row = 1

    def reading(self, number, model=None, sources=SOURCES):
        row = self.features[number % len(self.features)].tolist()
        named = {f"s{column}": value for column, value in enumerate(row)}
        message = {"id": f"r{number}", "source": f"pump-{number % sources}", "features": named}
        return message | ({"model": model} if model else {})

    def records(self, start, count, models=1):
        """(key, value) pairs. With several models, they take turns."""
        for number in range(start, start + count):
            model = model_name(number % models) if models > 1 else None
            message = self.reading(number, model)
            yield message["source"].encode(), orjson.dumps(message)

    def label_of(self, id):
        return self.labels[int(id[1:]) % len(self.labels)]

    def examples(self, model=None):
        return [
            self.reading(number, model) | {"id": f"e{number}", "label": self.labels[number]}
            for number in range(TAUGHT)
        ]


class SingleValues(Workload):
    """Each row as a message for each signal, 15 seconds after its source's last."""

    records_a_row = 20
    _rows = 0

    @property
    def toml(self):
        names = json.dumps([f"s{column}" for column in range(self.records_a_row)])
        layout = 'prefix = "tag"\nfeatures = "value"\nquality = "q"\nsource = "asset"\ntime = "t"'
        layout = (
            'format = "prometheus"' if self.name == "Prometheus" else f'format = "json"\n{layout}'
        )
        return f"detect = true\nalign = 7.5\ninclude = {names}\n[input]\n{layout}"

    def records(self, start, count, models=1):
        """Time goes on from the last call, or the values would be repeated ones."""
        first, self._rows = self._rows, self._rows + count // self.records_a_row
        for number in range(first, self._rows):
            reading, at = self.reading(number), 1_750_000_000 + number // SOURCES * 15
            for tag, value in reading["features"].items():
                source = reading["source"]
                message = orjson.dumps(
                    {"asset": source, "t": at, "tag": tag, "value": value, "q": 192}
                )
                if self.name == "Prometheus":
                    message = prometheus_sample(tag, {"instance": source, "job": "a"}, value, at)[1]
                yield source.encode(), message


def single_values(name):
    whole = clouds(SingleValues.records_a_row, 3)
    return SingleValues(name, whole.features, whole.labels)


def model_name(number):
    return f"m{number}"


def sea():
    stream = generate("sea-original", 0)
    return Workload("Sea", stream.features.round(6), list(stream.labels))


def clouds(width, classes, rows=3000):
    rng = np.random.default_rng(0)
    labels = np.arange(rows) % classes
    features = rng.normal(size=(classes, width))[labels] + rng.normal(size=(rows, width))
    return Workload(f"{width} generated features", features.round(6), list(map(str, labels)))


def gas(path):
    """Without the file, generated readings of the same shape."""
    if path is None:
        return clouds(128, 6)
    table = read_table(path, TableOptions(), warn_if_sorted=False)
    order = np.random.default_rng(0).permutation(len(table.features))
    return Workload("gas sensors", table.features[order], [table.labels[row] for row in order])

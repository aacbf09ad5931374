"""Reports how messages or a table would be read, for `inspect` and `init`."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from siameseduo.checks.classifier.reader import FeatureReader, rows_of
from siameseduo.learning.method import Floats
from siameseduo.messages.readings import Reading, ReadingDecoder
from siameseduo.messages.records import Record, Refusal, by_cause
from siameseduo.messages.values import missing_note
from siameseduo.settings.model import ModelSettings
from siameseduo.signals.schema import Schema, Skipped
from siameseduo.times import format_time

if TYPE_CHECKING:
    from siameseduo.tables import Table

_MOST_SOURCES, _PART_BYTES = 20, 1 << 20


def in_parts(records: Sequence[Record]) -> Iterator[Sequence[Record]]:
    """A megabyte at a time, since decoded messages take many times their size."""
    start = size = 0
    for end, record in enumerate(records, 1):
        size += len(record.value or b"")
        if size >= _PART_BYTES or end == len(records):
            yield records[start:end]
            start, size = end, 0


def inspect_records(
    records: Sequence[Record],
    decoder: ReadingDecoder,
    settings_for: Callable[[str], ModelSettings],
    schemas: Mapping[str, Schema],
) -> dict[str, Any]:
    """What a worker would make of these records: by model, and what it would refuse."""
    models: dict[str, _ModelSample] = {}
    formats, refusals = Counter[str](), list[Refusal]()
    for part in in_parts(records):
        readings, refused = decoder.decode(part)
        refusals += refused
        by_model: dict[str, list[Reading]] = defaultdict(list)
        for reading in readings:
            by_model[reading.model].append(reading)
        for name, own in by_model.items():
            if name not in models:
                models[name] = _ModelSample(settings_for(name), schemas.get(name))
            refusals += models[name].add(own)
        read = {id(reading.record): reading.record for reading in readings if reading.record}
        formats.update(decoder.opened(record)[0] for record in read.values())
    for sample in models.values():
        refusals += sample.add([], is_last=True)
    return {
        "messages": len(records),
        "formats": dict(formats),
        "readings": sum(len(sample.times) for sample in models.values()),
        "tombstones": sum(record.value is None for record in records),
        "models": {name: report for name, each in models.items() if (report := each.report())},
        "refusals": by_cause(refusals),
    }


class _ModelSample:
    """Reads one model's share of a sample, a part at a time."""

    def __init__(self, settings: ModelSettings, schema: Schema | None) -> None:
        self._reader = FeatureReader(settings, schema)
        self._rows: list[Floats] = []
        self._sources: list[str] = []
        self.times: list[float] = []

    def add(self, readings: Sequence[Reading], is_last: bool = False) -> list[Refusal]:
        rows = self._reader.read(readings, is_last=is_last)
        self._rows += [rows.matrix] if rows.readings else []
        self._sources += (reading.source for reading in readings)
        self.times += (reading.time for reading in readings)
        if self._reader.notices:
            self._reader.notices.find_new_fields(readings)
        return [(reading.record, cause) for reading, cause in rows.refused if reading.record]

    def report(self) -> dict[str, Any] | None:
        schema, notices = self._reader.schema, self._reader.notices
        if not (schema and notices):
            return None
        matrix = np.concatenate([np.empty((0, len(schema.names))), *self._rows])
        return {
            "readings": len(self.times),
            "rows": len(matrix),
            **_features(schema.names, matrix),
            "left_out": schema.left_out | notices.new_fields,
            **_sources_and_rate(self._sources, np.array(self.times)),
            "notes": [*notices.notes, *skipped_notes(notices.skipped)],
            "counts": dict(self._reader.counts),
        }


def inspect_table(table: "Table", settings: ModelSettings) -> dict[str, Any]:
    _, names, matrix = rows_of(settings, table.names, table.features, table.sources, table.times)
    first = dict(zip(table.names, table.features[0].tolist(), strict=True))
    labels = Counter(label for label in table.labels or () if label is not None)
    return {
        "readings": len(table.features),
        "rows": len(matrix),
        **_features(names, matrix),
        "left_out": table.left_out | Schema.for_readings(first, settings).left_out,
        **_sources_and_rate(table.sources or [""] * len(table.features), table.times),
        "classes": len(labels),
        "labels": dict(sorted(labels.items())),
        "notes": [
            *table.notes,
            *([f"{table.no_zone}; it is shown as UTC"] if table.no_zone else []),
        ],
    }


def skipped_notes(skipped: Skipped) -> list[str]:
    words: dict[str, Counter[str]] = defaultdict(Counter)
    for (_, name, word), count in skipped.items():
        words[name][word] += count
    return [missing_note(name, counts) for name, counts in words.items()]


def _features(names: Sequence[str], matrix: Floats) -> dict[str, Any]:
    low, high = (
        [
            None if np.isnan(value) else value
            for value in way.reduce(matrix, initial=np.nan).tolist()
        ]
        for way in (np.fmin, np.fmax)
    )
    columns = zip(names, np.isnan(matrix).sum(0).tolist(), low, high, strict=True)
    ranges = {
        name: {"missing": gaps, "min": least, "max": most} for name, gaps, least, most in columns
    }
    return {"features": len(names), "ranges": ranges}


def _sources_and_rate(sources: Sequence[str], times: Floats | None) -> dict[str, Any]:
    counts = Counter(sources)
    found = {"sources": len(counts), "busiest_sources": dict(counts.most_common(_MOST_SOURCES))}
    if times is None:
        return found | {"from": None, "to": None, "rate": None}
    known = times[~np.isnan(times)]
    start, end = float(known.min()), float(known.max())
    rate = (len(known) - 1) / (end - start) if end > start else None
    return found | {"from": format_time(start), "to": format_time(end), "rate": rate}

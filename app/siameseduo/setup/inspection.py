"""Reports how messages or a table would be read, for `inspect` and `init`."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from siameseduo.checks.classifier.reader import FeatureReader, rows_of
from siameseduo.errors import InputError
from siameseduo.learning.method import Floats
from siameseduo.messages.readings import Reading, ReadingDecoder
from siameseduo.messages.records import Record, Refusal, by_cause
from siameseduo.messages.values import missing_note
from siameseduo.names import alike_sources
from siameseduo.settings.model import ModelSettings
from siameseduo.signals.intake import Intake, Values
from siameseduo.signals.preparation import Refused
from siameseduo.signals.schema import ABSENT, Schema, Skipped
from siameseduo.signals.table import SignalTable, SourceSignals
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
    """Reads one model's share of a sample as a worker would, a part at a time.

    It reports the signals that the checks get. Where they get none, or the classifier has
    windows, it reports the classifier's features.
    """

    def __init__(self, settings: ModelSettings, schema: Schema | None) -> None:
        self._settings, self._reader = settings, FeatureReader(settings, schema)
        self._reader.is_beside_checks = True
        self._reader.has_classes = bool(settings.classes or settings.normal)
        self._signals = _SignalRanges(settings, self._reader.counts)
        self._rows: list[Floats] = []
        self._sources: list[str] = []
        self.times: list[float] = []

    def add(self, readings: Sequence[Reading], is_last: bool = False) -> list[Refusal]:
        self._sources += (reading.source for reading in readings)
        self.times += (reading.time for reading in readings)
        reader, is_checked = self._reader, self._settings.checks_signals
        if self._settings.window or not any(map(is_checked, self._sources[:1])):
            rows = reader.read(readings, is_last=is_last)
            self._rows += [rows.matrix] if rows.readings else []
            refused = [p for p in rows.refused if not (is_checked(p[0].source) and ABSENT in p[1])]
            if reader.notices:
                reader.notices.find_new_fields(readings)
        else:
            prepared, refused = reader.prepared(readings, is_last)
            refused += self._signals.add(prepared)
            reader.parse(prepared)  # for its notes
        return [(reading.record, cause) for reading, cause in refused if reading.record]

    def report(self) -> dict[str, Any] | None:
        schema, notices = self._reader.schema, self._reader.notices
        if not (schema and notices):
            return None
        if ranges := self._signals.ranges():
            found = {"rows": self._signals.rows, "features": len(ranges), "ranges": ranges}
            left_out = schema.left_out | self._signals.intake.left_out
            left_out = {name: why for name, why in left_out.items() if name not in ranges}
        else:
            matrix = np.concatenate([np.empty((0, len(schema.names))), *self._rows])
            found = {"rows": len(matrix), **_features(schema.names, matrix)}
            left_out = schema.left_out | notices.new_fields
        return {
            "readings": len(self.times),
            **found,
            "left_out": left_out,
            **_sources_and_rate(self._sources, np.array(self.times)),
            "notes": [
                *notices.notes,
                *skipped_notes(notices.skipped),
                *alike_sources(dict.fromkeys(self._sources)),
            ],
            "counts": dict(self._reader.counts),
        }


class _SignalRanges:
    """Takes each source's signals in as a worker does, and keeps their extremes and their gaps."""

    def __init__(self, settings: ModelSettings, counts: Counter[str]) -> None:
        self._table = SignalTable()
        self.intake = Intake(settings, self._table, counts)
        self._sources: dict[str, SourceSignals] = {}
        self._rows = Counter[str]()
        self._seen: dict[str, Floats] = {}  # by source, each place's least, most and count

    @property
    def rows(self) -> int:
        return self._rows.total()

    def add(self, readings: Sequence[Reading]) -> Refused:
        refused = Refused()
        by_source: dict[str, list[tuple[float, Values]]] = defaultdict(list)
        for reading in readings:
            if reading.source not in self._sources:
                self._sources[reading.source] = self._table.add(reading.source)
            try:
                values = self.intake.read(
                    reading.features, self._sources[reading.source], reading.time
                )
                by_source[reading.source].append((reading.time, values))
            except InputError as error:
                refused.append((reading, str(error)))
        for name, rows in by_source.items():
            times, read = zip(*rows, strict=True)
            raw = self.intake.batch([self._sources[name].slot] * len(rows), times, read).raw
            self._extend(name, raw.reshape(len(rows), -1))
        return refused

    def _extend(self, source: str, raw: Floats) -> None:
        seen = np.array([np.fmin.reduce(raw), np.fmax.reduce(raw), (~np.isnan(raw)).sum(0)])
        if (before := self._seen.get(source)) is not None:
            for way, old, new in zip((np.fmin, np.fmax, np.add), before, seen, strict=True):
                way(old, new[: len(old)], out=new[: len(old)])
        self._seen[source] = seen
        self._rows[source] += len(raw)

    def ranges(self) -> dict[str, dict[str, Any]]:
        """By signal, over the sources that have it. A state has its words in place of a range."""
        found: dict[str, dict[str, Any]] = {}
        for name, seen in self._seen.items():
            source = self._sources[name]
            for signal, (least, most, count) in zip(source.names, seen.T.tolist(), strict=False):
                own = found.setdefault(signal, {"missing": 0, "min": None, "max": None})
                own["missing"] += self._rows[name] - int(count)
                if signal in source.words:
                    own["words"] = sorted({*own.get("words", ()), *source.words[signal]})
                elif count:
                    own["min"] = least if own["min"] is None else min(least, own["min"])
                    own["max"] = most if own["max"] is None else max(most, own["max"])
        return dict(sorted(found.items()))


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
            *alike_sources(dict.fromkeys(table.sources or ())),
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

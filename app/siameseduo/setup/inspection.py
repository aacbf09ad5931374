"""How records, or a table, would be read: what `inspect` shows."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from siameseduo.checks.classifier.reader import FeatureReader, rows_of
from siameseduo.learning.method import Floats
from siameseduo.messages.causes import by_cause
from siameseduo.messages.readings import Reading, ReadingDecoder
from siameseduo.messages.records import Record
from siameseduo.messages.values import missing_note
from siameseduo.settings.model import ModelSettings
from siameseduo.signals.schema import Schema, Skipped
from siameseduo.times import format_time

if TYPE_CHECKING:
    from siameseduo.tables import Table

_MOST_SOURCES = 20


def inspect_records(
    records: Sequence[Record],
    decoder: ReadingDecoder,
    settings_for: Callable[[str], ModelSettings],
    schemas: Mapping[str, Schema],
) -> dict[str, Any]:
    readings, refusals = decoder.decode(records)
    by_model: dict[str, list[Reading]] = defaultdict(list)
    for reading in readings:
        by_model[reading.model].append(reading)
    models = {}
    for name, own in by_model.items():
        reader = FeatureReader(settings_for(name), schemas.get(name))
        rows = reader.read(own)
        refusals += [(reading.record, cause) for reading, cause in rows.refused if reading.record]
        if reader.schema and reader.notices:
            reader.notices.find_new_fields(own)
            models[name] = {
                "readings": len(own),
                "rows": len(rows.readings),
                **_features(reader.schema.names, rows.matrix),
                "left_out": reader.schema.left_out | reader.notices.new_fields,
                **_sources_and_rate([r.source for r in own], np.array([r.time for r in own])),
                "notes": [*reader.notices.notes, *skipped_notes(reader.notices.skipped)],
                "counts": dict(reader.counts),
            }
    read = {id(reading.record): reading.record for reading in readings if reading.record}
    return {
        "messages": len(records),
        "formats": dict(Counter(decoder.opened(record)[0] for record in read.values())),
        "readings": len(readings),
        "tombstones": sum(record.value is None for record in records),
        "models": models,
        "refusals": by_cause(refusals),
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
        "notes": table.notes,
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

"""From one model's readings to the rows that it scores."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from operator import attrgetter

import numpy as np
from msgspec import Struct, field

from siameseduo.checks.classifier.joins import LastValues, join
from siameseduo.checks.classifier.notices import Notices
from siameseduo.checks.classifier.windows import OpenWindow, Windows
from siameseduo.errors import InputError
from siameseduo.learning.method import Floats
from siameseduo.messages.readings import Reading
from siameseduo.names import DEFAULT_MODEL
from siameseduo.settings.model import ModelSettings
from siameseduo.signals.clock import PATIENCE, SourceClock, Timing
from siameseduo.signals.packed import matrix_of
from siameseduo.signals.preparation import Preparer, Refused, SourceValues, Under
from siameseduo.signals.schema import ABSENT, Schema, Skipped
from siameseduo.signals.summaries import summary_names
from siameseduo.times import LAST

log = logging.getLogger(__name__)

_ROWS_AT_ONCE = 4096


@dataclass(frozen=True)
class Rows:
    """At most one row for each reading given, in their order."""

    readings: Sequence[Reading]
    matrix: Floats
    refused: Sequence[tuple[Reading, str]]


class RecentReadings(Struct, array_like=True, gc=False):
    """What one source's next rows depend on."""

    joined: LastValues = field(default_factory=LastValues)
    window: OpenWindow = field(default_factory=OpenWindow)


class FeatureReader:
    """Prepares readings, takes their fields, joins them, and makes windows of them.

    >>> reader = FeatureReader(ModelSettings(window={"size": 2, "summaries": ["max"]}))
    >>> readings = [Reading("", "pumps", "pump-1", at, {"flow": at % 3}) for at in range(4)]
    >>> reader.read(readings).matrix.tolist(), reader.schema.names
    ([[1.0], [2.0]], ('flow:max',))
    """

    def __init__(self, settings: ModelSettings, schema: Schema | None = None) -> None:
        self._settings = settings
        # The model's own once that is known; until then, that of the first reading seen here.
        self.schema = schema
        self.counts: Counter[str] = Counter()  # of values that were left out
        self.is_beside_checks = self.has_classes = False
        self._steps: _Steps | None = None
        self._preparer: Preparer | None = None
        # For a file or a range. A worker keeps its sources itself.
        self._recent: dict[str, RecentReadings] = defaultdict(RecentReadings)
        self._clocks: dict[str, SourceClock] = defaultdict(SourceClock)
        self._values: dict[str, SourceValues] = defaultdict(SourceValues)
        self._model = DEFAULT_MODEL

    @property
    def notices(self) -> Notices | None:
        return self._steps.notices if self._steps else None

    @property
    def preparer(self) -> Preparer:
        if self._preparer is None or self._preparer.schema is not self.schema:
            self._preparer = Preparer(self._settings, self.schema, self.counts)
        return self._preparer

    def read(
        self, readings: Sequence[Reading], patience: float = PATIENCE, is_last: bool = True
    ) -> Rows:
        """All steps, for a file or a range."""
        parsed = self.signals(readings, is_last)
        if not (parsed.readings and self._steps and self._steps.is_stateful):
            return parsed
        sources = [self._recent[reading.source] for reading in parsed.readings]
        timings = [
            self._clocks[reading.source].admit(reading.time, row.tobytes(), LAST, patience=patience)
            for reading, row in zip(parsed.readings, parsed.matrix, strict=True)
        ]
        made, matrix = self.assemble(parsed, sources, timings)
        return Rows([parsed.readings[index] for index in made], matrix, parsed.refused)

    def signals(self, readings: Sequence[Reading], is_last: bool = True) -> Rows:
        """The steps before a join or a window, for a file or a range."""
        return self.parse(*self.prepared(readings, is_last))

    def prepared(self, readings: Sequence[Reading], is_last: bool) -> tuple[list[Reading], Refused]:
        """A file's or a range's readings as the checks get them: in rows, with their rates."""
        if not self.preparer.is_needed:
            return list(readings), []
        self._model, known = readings[0].model if readings else self._model, self._values
        prepared, refused = self.prepare(
            readings,
            [known[reading.source] for reading in readings],
            lambda start: [pair for pair in known.items() if pair[0].startswith(start)],
        )
        for source, own in known.items() if is_last else ():
            prepared += self.close(self._model, source, own, force=True)
        return prepared, refused

    def in_order(self, readings: Iterable[Reading]) -> Iterable[Reading]:
        """For those found in Kafka, where the parts of a row may lie on several partitions."""
        return sorted(readings, key=attrgetter("time")) if self.preparer.aligns else readings

    def prepare(
        self, readings: Sequence[Reading], sources: Sequence[SourceValues], under: Under
    ) -> tuple[list[Reading], Refused]:
        preparer = self.preparer
        prepared = preparer.take(readings, sources, under)
        self.schema = preparer.schema
        if preparer.others and readings:
            self._steps_for(readings[0].model).notices.note_fields(preparer.others)
            preparer.others = {}
        return prepared

    def close(self, model: str, source: str, own: SourceValues, force: bool) -> list[Reading]:
        """The source's open rows."""
        preparer = self.preparer
        try:
            return preparer.close(model, source, own, force)
        except InputError as error:
            log.warning("model %r makes no row of source %r: %s", model, source, error)
            return []
        finally:
            self.schema = preparer.schema

    def parse(
        self, readings: Sequence[Reading], earlier: Iterable[tuple[Reading, str]] = ()
    ) -> Rows:
        """Each usable reading's fields. No source's state is needed, or changed."""
        readings = self.fix_schema(readings, refused := list(earlier))
        if self.schema is None or not readings:
            width = len(self.schema.fields.names) if self.schema else 0
            return Rows([], np.empty((0, width)), refused)
        # The checks count what they cannot read of the sources that they are given.
        is_checked = self.is_beside_checks and self._settings.checks_signals(readings[0].source)
        counts = Counter[str]() if is_checked else self.counts
        rows = (steps := self._steps_for(readings[0].model)).parse(readings, refused, counts)
        if self.has_classes or not is_checked:  # the checks take new fields and totals themselves
            steps.notices.look(rows.readings, rows.matrix)
        return rows

    def fix_schema(self, readings: Sequence[Reading], refused: Refused) -> Sequence[Reading]:
        """With no schema, take the first usable reading's. Gives the readings from that one on."""
        taken = 0
        while self.schema is None and taken < len(readings):
            first = readings[taken]
            try:
                self.schema = Schema.for_readings(first.features, self._settings, first.time)
            except InputError as error:
                refused.append((first, str(error)))
                taken += 1
        return readings[taken:]

    def _steps_for(self, model: str) -> "_Steps":
        assert self.schema is not None
        # Each new version of a model brings a copy of its schema.
        if self._steps is None or not self._steps.follow(self.schema):
            self._steps = _Steps(model, self.schema, self._settings)
        return self._steps

    def assemble(
        self, parsed: Rows, sources: Sequence[RecentReadings], timings: Sequence[Timing]
    ) -> tuple[Sequence[int], Floats]:
        """The index of each parsed reading that makes a row, and those rows."""
        assert self._steps is not None
        return self._steps.assemble(parsed, sources, timings)


class _Steps:
    """For one schema."""

    def __init__(self, model: str, schema: Schema, settings: ModelSettings) -> None:
        self._settings = settings
        self._take(schema)
        self.notices = Notices(model, schema, settings)
        self._windows = schema.window and Windows(schema.window, len(self._fields.names))
        if schema.window:
            summaries = summary_names(schema.window)
            made = (f"{field}:{summary}" for field in self._fields.names for summary in summaries)
            places = {name: place for place, name in enumerate(made)}
            self._columns = [places[name] for name in schema.names]

    @property
    def is_stateful(self) -> bool:
        return bool(self._join or self._windows)

    def follow(self, schema: Schema) -> bool:
        """Take another schema, if it has the same features."""
        if schema is not self._schema:
            if (schema.names, schema.window) != (self._schema.names, self._schema.window):
                return False
            self._take(schema)
        return True

    def _take(self, schema: Schema) -> None:
        settings = schema.applied_to(self._settings)
        self._schema, self._aligns = schema, bool(settings.align)
        self._join = None if self._aligns else settings.join  # the aligner does its own
        self._fields = schema.recording(self._settings).fields

    def parse(self, readings: Sequence[Reading], refused: Refused, counts: Counter[str]) -> Rows:
        skipped = Skipped()
        matrix, causes = matrix_of(self._fields, [one.features for one in readings], skipped)
        for (kind, _, _), count in skipped.items():
            counts[kind] += count
        self.notices.note_skipped(skipped)
        if causes:
            # With a join, a topic's messages about other fields are no fault.
            refused += [
                (readings[index], cause)
                for index, cause in causes.items()
                if not ((self._join or self._aligns) and cause.startswith(ABSENT))
            ]
            readings = [reading for index, reading in enumerate(readings) if index not in causes]
        return Rows(readings, matrix, refused)

    def assemble(
        self, parsed: Rows, sources: Sequence[RecentReadings], timings: Sequence[Timing]
    ) -> tuple[Sequence[int], Floats]:
        readings, matrix = parsed.readings, parsed.matrix
        made: Sequence[int] = range(len(readings))
        if self._join:
            last = [source.joined for source in sources]
            made, matrix = join(self._join, readings, matrix, last, timings)
            readings, timings = [readings[at] for at in made], [timings[at] for at in made]
        if self._windows:
            held = [sources[index].window for index in made]
            closing, matrix = self._windows.push(readings, matrix, held, timings)
            made = [made[at] for at in closing]
            matrix = np.ascontiguousarray(matrix[:, self._columns])
        return made, matrix


def batches(
    readings: Iterable[Reading], size: int = _ROWS_AT_ONCE
) -> Iterator[tuple[list[Reading], bool]]:
    """Each with whether it is the last."""
    rest = iter(readings)
    batch = list(islice(rest, size))
    while batch:
        given, batch = batch, list(islice(rest, size))
        yield given, not batch


def rows_of(
    settings: ModelSettings,
    names: Sequence[str],
    features: Floats,
    sources: Sequence[str] | None = None,
    times: Floats | None = None,
) -> tuple[list[int], list[str], Floats]:
    """What a model makes of a table: the index of each row's last reading, names and rows."""
    joins = settings.join and np.isnan(features).any()
    if times is None and (
        joins or settings.counters or (settings.window and settings.window.seconds)
    ):
        raise InputError(
            "rates, joins and windows in seconds need each reading's time: give --time-column"
        )
    if times is not None and settings.is_stateful and np.isnan(times).any():
        raise InputError(f"reading {np.isnan(times).argmax() + 1} has no time")
    reader, kept, parts = FeatureReader(settings), [], []
    readings = (
        Reading(
            str(index),
            DEFAULT_MODEL,
            sources[index] if sources else "",
            float(index) * 1e-6 if times is None else float(times[index]),
            dict(zip(names, row.tolist(), strict=True)),
        )
        for index, row in enumerate(features)
    )
    for batch, is_last in batches(readings):
        # A file may hold several recordings, each timed from its own start.
        rows = reader.read(batch, 0, is_last)
        for reading, cause in rows.refused:
            raise InputError(f"reading {int(reading.id) + 1}: {cause}")
        kept += [int(reading.id) for reading in rows.readings]
        parts += [rows.matrix] if rows.readings else []
    if reader.schema is None or not kept:
        raise InputError("no source has enough readings to make a row")
    return kept, list(reader.schema.names), np.concatenate(parts)

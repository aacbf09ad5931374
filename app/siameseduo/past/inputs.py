"""The past that is played, from a file, a topic or Prometheus: in parts, in time order."""

import pickle
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import islice
from math import inf
from operator import itemgetter
from pathlib import Path

import numpy as np
import orjson

from siameseduo.errors import InputError
from siameseduo.kafka.cluster.clients import connect, read_topic
from siameseduo.kafka.readings.newest import newest_records, topics_to_sample
from siameseduo.messages import roles
from siameseduo.messages.readings import ReadingDecoder
from siameseduo.messages.records import Reading, Record
from siameseduo.names import DEFAULT_MODEL
from siameseduo.past.prometheus import Prometheus
from siameseduo.setup.history import History
from siameseduo.setup.laid_out import with_source_column
from siameseduo.setup.proposing.proposal import Choice, Proposal
from siameseduo.setup.proposing.samples import from_records, from_table, read_with_sources
from siameseduo.tables import TableOptions
from siameseduo.tables.files import messages_in, naming, read_messages
from siameseduo.times import format_time

_PART = 2000  # readings or messages
_VALUES_A_PART = 200_000
_SAMPLE_MESSAGES, _SAMPLE_SCRAPES = 20_000, 100
_MOST_CAUSES = 10


@dataclass
class Past:
    """Reads one input. Each `read_` method settles the settings, and gives the readings in parts.

    With `proposes`, it works out the settings as `init` does, into `proposal`. Otherwise they are
    the user's own, as a worker would have them.
    """

    proposal: Proposal
    options: TableOptions
    proposes: bool = True
    start: float = -inf
    end: float = inf
    left_out: Counter[str] = field(default_factory=Counter)  # messages and readings, by cause
    notes: list[str] = field(default_factory=list)  # on how a table was read

    @property
    def doubts(self) -> list[str]:
        return list(dict.fromkeys([*self.notes, *self.proposal.doubts]))

    def leave_out(self, cause: str, count: int = 1) -> None:
        is_listed = cause in self.left_out or len(self.left_out) < _MOST_CAUSES
        self.left_out[cause if is_listed else "other causes"] += count

    def read_file(self, path: Path) -> Iterator[list[Reading]]:
        with naming(path):
            sample = read_messages(path, self.options)
            if sample is not None and self.proposes:
                from_records(self.proposal, sample, self.options, path.name.partition(".")[0])
        if sample is None:
            return self._read_table(path)

        def records() -> Iterator[Record]:
            with naming(path):
                for number, value in enumerate(messages_in(path, self.options)):
                    yield Record(path.name, 0, number, 0, None, value)

        return self._in_time_order(records())

    def read_topics(self, topic: str | None) -> Iterator[list[Reading]]:
        """It commits nothing, and joins no consumer group."""
        settings = self.proposal.given
        topics = topics_to_sample(connect(settings), settings, topic)
        if self.proposes:
            self.proposal.input["topics"] = Choice(topics, "to read")
            sample = newest_records(settings, topics, _SAMPLE_MESSAGES, whole=True)
            from_records(self.proposal, sample, self.options, topics[0])
        return self._in_time_order(r for each in topics for r in read_topic(settings, each))

    def read_prometheus(self, server: Prometheus) -> Iterator[list[Reading]]:
        proposal = self.proposal
        if self.proposes:
            sample = self._newest_samples(server)
            from_records(
                proposal, [_as_record(*each) for each in sample], self.options, "prometheus"
            )
            _declare_counters(proposal, server.counters() & {s[0].get("__name__") for s in sample})
        layout = proposal.input_settings().model_copy(update={"format": "prometheus"})
        return self._scrapes(server, ReadingDecoder(layout))

    def _read_table(self, path: Path) -> Iterator[list[Reading]]:
        """A table's layout is worked out from all of its cells, so it is read whole."""
        layout = self.proposal.given.input
        options = replace(self.options, timezone=self.options.timezone or layout.timezone)
        table, options = read_with_sources(path, with_source_column(path, options, layout))
        self.notes += table.notes
        self.notes += (
            f"column {name!r} is no signal ({why})" for name, why in table.left_out.items()
        )
        with naming(path):
            history = History(table, [])
        if self.proposes:
            from_table(self.proposal, table, options)
        if empty := len(table.features) - len(history):
            self.leave_out("the row has no value", empty)
        rows = np.flatnonzero((self.start <= history.times) & (history.times <= self.end))
        size = min(_PART, _VALUES_A_PART // len(history.names) + 1)
        return (list(history.as_sent(rows[at : at + size])) for at in range(0, len(rows), size))

    def _in_time_order(self, records: Iterator[Record]) -> Iterator[list[Reading]]:
        """Sorted in a temporary file, since partitions and exports are each in their own order."""
        decoder = ReadingDecoder(self.proposal.input_settings())
        with closing(sqlite3.connect("")) as spool:
            spool.execute("CREATE TABLE readings (time REAL, reading BLOB)")
            while part := list(islice(records, _PART)):
                spool.executemany(
                    "INSERT INTO readings VALUES (?, ?)",
                    (
                        (r.time, pickle.dumps((r.id, r.model, r.source, r.time, r.features)))
                        for r in self._decoded(decoder, part)
                    ),
                )
            ordered = spool.execute("SELECT reading FROM readings ORDER BY time, rowid")
            while rows := ordered.fetchmany(_PART):
                yield [Reading(*pickle.loads(packed)) for (packed,) in rows]

    def _decoded(self, decoder: ReadingDecoder, records: list[Record]) -> Iterator[Reading]:
        readings, refusals = decoder.decode(records)
        for _, cause in refusals:
            self.leave_out(cause)
        for reading in readings:
            if not reading.time:  # as a file's records have it
                self.leave_out("the message has no time: name its field with --time-column")
            elif self.start <= reading.time <= self.end:
                yield reading

    def _newest_samples(self, server: Prometheus) -> list[tuple[dict[str, str], float, str]]:
        """Enough of them, in time order, to show how each series behaves."""
        found: list[tuple[dict[str, str], float, str]] = []
        for page in server.pages(self.start, self.end, newest_first=True):
            found += [(labels, *each) for labels, samples in page for each in samples]
            if len(found) >= min(_SAMPLE_SCRAPES * len(page), 5 * _SAMPLE_MESSAGES):
                break
        if not found:
            raise InputError(f"{server.name} has no samples that fit --match in that time")
        return sorted(found, key=itemgetter(1))

    def _scrapes(self, server: Prometheus, decoder: ReadingDecoder) -> Iterator[list[Reading]]:
        """One reading of all a source's samples that share a time. Each series is named once."""
        for page in server.pages(self.start, self.end):
            rows: dict[tuple[float, str, str], dict[str, float]] = {}
            owners: dict[tuple[str, str, str], dict[str, str]] = {}
            for labels, samples in page:
                for first in self._decoded(decoder, [_as_record(labels, *samples[0])]):
                    [signal], model, source = dict(first.features), first.model, first.source
                    if owners.setdefault((model, source, signal), labels) != labels:
                        cause = f"two series give {source!r} the signal {signal!r}"
                        self.leave_out(cause, len(samples))
                        continue
                    for time, value in samples:
                        rows.setdefault((time, model, source), {})[signal] = float(value)
            yield [
                Reading(f"{source}@{time}", model, source, float(time), values)
                for (time, model, source), values in sorted(rows.items(), key=itemgetter(0))
            ]


def _as_record(labels: dict[str, str], time: float, value: str) -> Record:
    """A sample as prometheus-kafka-adapter would have sent it."""
    name, when = labels.get("__name__", ""), format_time(time)
    message = {"name": name, "labels": labels, "value": value, "timestamp": when}
    return Record("prometheus", 0, 0, int(1000 * time), None, orjson.dumps(message))


def _declare_counters(proposal: Proposal, declared: Iterable[str]) -> None:
    """Add those that the proposal, going by names and values, took for gauges."""
    chosen = proposal.model_settings(DEFAULT_MODEL).counters
    if more := sorted(name for name in declared if not roles.matches(name, chosen)):
        proposal.choose("counters", [*chosen, *more], "running totals, watched as rates")

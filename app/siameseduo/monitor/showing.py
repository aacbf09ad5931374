"""Gathers the evidence that goes with an update: the source's trend, and the classifier's row."""

from bisect import bisect_left
from collections.abc import Sequence
from contextlib import suppress
from operator import attrgetter

import numpy as np

from siameseduo.checks.classifier.check import Classified
from siameseduo.checks.classifier.periods import NO_ROW
from siameseduo.checks.findings import Finding
from siameseduo.errors import InputError
from siameseduo.events.evidence import Evidence, sendable
from siameseduo.learning.method import Floats
from siameseduo.messages.records import Reading
from siameseduo.monitor.checks import Checks
from siameseduo.monitor.sources import Source
from siameseduo.signals import kinds
from siameseduo.signals.batch import Batch
from siameseduo.signals.coded import Coded
from siameseduo.signals.trends import SIGNALS, BatchTrends, Trend


class Showing:
    """Shows a source as it stood at any reading of one batch."""

    def __init__(self, checks: Checks, classified: Classified | None) -> None:
        self._checks, self._classified = checks, classified

    def trends(self, batch: Batch, sources: Coded[Source]) -> BatchTrends:
        """Add rows to their trends, which have values as they were sent but known totals' rates."""
        table, shown = batch.table, batch.raw
        if (batch.kinds & kinds.KIND == kinds.TOTAL).any():
            firsts = np.repeat(table.first[batch.slots] - batch.starts[:-1], np.diff(batch.starts))
            is_total = table.roles[firsts + np.arange(len(firsts))] & kinds.KNOWN_TOTAL
            shown = np.where(is_total, batch.all_values, batch.raw)
        owners, seconds = sources.map(attrgetter("state.trend")), self._checks.intake.settings.trend
        taken = np.full(len(sources), bool(seconds and len(shown)))
        return BatchTrends(owners, taken, batch.times, shown, batch.starts, seconds)

    def evidence(
        self,
        source: Source,
        reading: Reading,
        arrival: int,
        findings: dict[str, Finding],
        trend: Trend | None,
    ) -> Evidence:
        classified, schema = self._classified, self._checks.classifier.reader.schema
        evidence = Evidence(reading=reading.id)
        if trend and trend.names:
            shown = sendable(trend, [finding.names for finding in findings.values()])
            evidence.signals = shown and self._explained(shown, source, findings)
        if classified and schema and (row := self._row_of(arrival)) is not None:
            evidence.row = classified.rows.matrix[row].astype("<f8").tobytes()
            evidence.abnormal = classified.verdicts[row] not in (None, NO_ROW)
            if classified.trends and ("class" in findings or not evidence.signals):
                evidence.features = sendable(classified.trends.at(row, schema.names), [])
        elif schema and classified is None and "anomaly" in findings:
            with suppress(InputError):  # so that a question about it can show the reading
                evidence.row = schema.vector(reading.features).astype("<f8").tobytes()
        return evidence

    def _row_of(self, arrival: int) -> int | None:
        """The classifier's row, if the arrival made one."""
        places = self._classified.places if self._classified else ()
        row = bisect_left(places, arrival)
        return row if row < len(places) and places[row] == arrival else None

    def _explained(self, trend: Trend, source: Source, findings: dict[str, Finding]) -> Trend:
        """With a total's rate where a finding speaks of that, and an anomaly's usual rhythms."""
        signals, table, usual = source.watched[1], self._checks.table, self._checks.usual
        named = [s for f in findings.values() for s in f.signals[:SIGNALS] if s.name in trend.names]
        roles, places = table.roles[table.span(signals)], signals.layout.places
        is_rated = kinds.KNOWN_TOTAL | kinds.IS_RATE
        times, values = trend.arrays()
        totals = {s.name for s in named if s.rate and not roles[places[s.name]] & is_rated}
        trend = Trend.of(trend.names, times, _with_rates(times, values, trend.names, totals))
        if usual and (anomaly := findings.get("anomaly")) and anomaly.severity != "notice":
            hours = trend.hours()
            for name in (s.name for s in anomaly.signals[:SIGNALS] if s.name in trend.names):
                trend.rhythms[name] = list(usual.usual(signals, name, hours).items())
        return trend


def _with_rates(times: Floats, values: Floats, names: Sequence[str], totals: set[str]) -> Floats:
    values = values.astype(float)
    for column in (names.index(name) for name in totals):
        with np.errstate(all="ignore"):
            rates = np.diff(values[:, column], prepend=np.nan) / np.diff(times, prepend=np.nan)
        values[:, column] = np.where(rates >= 0, rates, np.nan)
    return values

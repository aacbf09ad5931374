"""Prepares a worker's readings in their sources' states, and closes the rows that are overdue."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import compress

from siameseduo.messages.records import Reading
from siameseduo.monitor.arrivals import by_source
from siameseduo.monitor.monitor import Monitor
from siameseduo.monitor.sources import Source
from siameseduo.signals.preparation import Refused, SourceValues

_LEAST_WAIT = 2.0  # seconds; producers send in batches


class Gatherer:
    """Collects each source's single values into rows, and takes its rates, for one model."""

    def __init__(self, monitor: Monitor) -> None:
        self._reader, self._monitor = monitor.reader, monitor
        self._waiting: dict[Source, float] = {}  # that may have an open row or be dead, since when

    def take_over(self, sources: Iterable[Source], now: float) -> None:
        self._waiting |= {source: now for source in sources if source.state.values}

    def prepare(self, readings: Sequence[Reading], now: float) -> tuple[list[Reading], Refused]:
        monitor = self._monitor
        found = by_source(readings, lambda first: monitor.source_of(first, now))
        sources = {source.name: source for source in found.distinct}
        values = list(found.map(_values_of))
        if self._reader.preparer.aligns and any(each.read_until for each in found.distinct):
            pairs = zip(readings, found, strict=True)
            is_new = [not (each.record and own.has_read(each.record, now)) for each, own in pairs]
            readings, values = list(compress(readings, is_new)), list(compress(values, is_new))

        def under(start: str) -> Iterator[tuple[str, SourceValues]]:
            for source in list(monitor.sources):
                if source.name.startswith(start):
                    sources[source.name] = source
                    yield source.name, _values_of(source)

        prepared = self._reader.prepare(readings, values, under)
        if self._reader.preparer.aligns:
            self._waiting |= dict.fromkeys(sources.values(), now)
        for source in sources.values():
            monitor.sources.weigh(source)
        return prepared

    def close_all(self, model: str) -> list[Reading]:
        """The rows that are still open at the end of a file."""
        each = ((source.name, _values_of(source)) for source in self._waiting)
        return [row for name, own in each for row in self._reader.close(model, name, own, True)]

    def close_overdue(self, model: str, now: float) -> list[Reading]:
        """Only while no reading waits to be read. A source that has died is silent at once."""
        monitor, rows = self._monitor, []
        wait = max(monitor.settings.align or 0, _LEAST_WAIT)
        for source, since in list(self._waiting.items()):
            own, condition = _values_of(source), source.state.condition
            is_known = monitor.sources.get(source.name) is source
            if is_known and own.open.is_waiting:
                if now - since >= wait:
                    rows += self._reader.close(model, source.name, own, force=False)
                    source.changed = True
            elif is_known and own.is_dead and condition and "silent" not in condition.findings:
                if monitor.settings.has_events:
                    monitor.silence.declare(source, now)
            else:
                del self._waiting[source]
        return rows


def _values_of(source: Source) -> SourceValues:
    source.state.values = source.state.values or SourceValues()
    return source.state.values

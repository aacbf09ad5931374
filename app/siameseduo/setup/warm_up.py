"""From past readings with no labels to what the checks learn of each source."""

from collections.abc import Callable, Iterable, Iterator

from siameseduo.checks.classifier.reader import batches
from siameseduo.errors import InputError
from siameseduo.events.mutes import MUTES
from siameseduo.messages.records import Reading
from siameseduo.monitor.gathering import Gatherer
from siameseduo.monitor.monitor import Monitor
from siameseduo.monitor.pages import WarmStart
from siameseduo.settings.model import ModelSettings
from siameseduo.setup.history import History
from siameseduo.signals.preparation import Refused
from siameseduo.signals.schema import Schema
from siameseduo.times import LAST


class WarmUp:
    """Plays past readings through the checks, as a worker would, and keeps what they learn.

    Times that the model's stored `mutes` cover, such as a shutdown, are not learned as usual.
    No event is published. If some trouble goes on, the live readings raise it.
    """

    def __init__(
        self, settings: ModelSettings, schema: Schema | None, mutes: bytes | None = None
    ) -> None:
        self._settings = settings.model_copy(update={"detect": True, "trend": 0.0})
        self._mutes, self.schema = mutes, schema
        self.learned: dict[str, WarmStart] = {}  # by source
        self.readings = 0

    def play_history(self, history: History) -> None:
        """Play a table, a source at a time. Raises InputError if any of it cannot be used."""
        for name, rows in history.rows.items():

            def refuse(cause: str, name: str = name) -> None:
                raise InputError(f"source {name!r}: {cause}")

            self.play(history.as_sent(rows), refuse)
            if name not in self.learned:
                raise InputError(f"source {name!r} has no signal")

    def play(self, readings: Iterable[Reading], leave_out: Callable[[str], None]) -> None:
        """Play readings that are in time order. `leave_out` hears why any cannot be used."""
        monitor = Monitor(
            self._settings, lambda part: self._mutes if part == MUTES else None, offline=True
        )
        monitor.take_schema(self.schema)
        for cause in self._observe(monitor, readings):
            leave_out(cause)
        self.schema, checks = monitor.reader.schema, monitor.checks
        for source in monitor.sources:
            if source.signals and source.signals.names:
                saved = checks.table.save(source.signals)
                self.learned[source.name] = WarmStart(saved, checks.warm_until(source))

    def _observe(self, monitor: Monitor, every: Iterable[Reading]) -> Iterator[str]:
        gatherer = Gatherer(monitor)
        for readings, is_last in batches(every):
            self.readings, refused = self.readings + len(readings), Refused()
            if monitor.reader.preparer.is_needed:
                model, (readings, refused) = readings[0].model, gatherer.prepare(readings, LAST)
                readings += gatherer.close_all(model) if is_last else []
            monitor.observe(readings, LAST, refused)
            monitor.take_updates()
            yield from (cause for _, cause in refused)

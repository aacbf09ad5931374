"""From a history with no labels to what the checks learn of each source."""

from siameseduo.checks.classifier.reader import batches
from siameseduo.errors import InputError
from siameseduo.events.mutes import MUTES
from siameseduo.monitor.gathering import Gatherer
from siameseduo.monitor.monitor import Monitor
from siameseduo.monitor.pages import WarmStart
from siameseduo.settings.model import ModelSettings
from siameseduo.setup.history import History
from siameseduo.signals.preparation import Refused
from siameseduo.signals.schema import Schema
from siameseduo.times import LAST


def warm_up(
    history: History, settings: ModelSettings, schema: Schema | None, mutes: bytes | None = None
) -> tuple[Schema, dict[str, WarmStart]]:
    """Play each source through the checks, as a worker would. Also gives the model's schema.

    Times that the model's stored `mutes` cover, such as a shutdown, are not learned as usual.
    No event is published. If some trouble goes on, the live readings raise it.
    """
    settings, learned = settings.model_copy(update={"detect": True, "trend": 0.0}), {}
    for name, rows in history.rows.items():
        monitor = Monitor(settings, lambda part: mutes if part == MUTES else None, offline=True)
        monitor.take_schema(schema)
        gatherer = Gatherer(monitor)
        for readings, is_last in batches(history.as_sent(rows)):
            refused = Refused()
            if monitor.reader.preparer.is_needed:
                model, (readings, refused) = readings[0].model, gatherer.prepare(readings, LAST)
                readings += gatherer.close_all(model) if is_last else []
            monitor.observe(readings, LAST, refused)
            monitor.take_updates()
            for _, cause in refused:
                raise InputError(f"source {name!r}: {cause}")
        schema, source = monitor.reader.schema, monitor.sources.get(name)
        if not (source and source.signals and source.signals.names):
            raise InputError(f"source {name!r} has no signal")
        table, warm_until = monitor.checks.table, monitor.checks.warm_until(source)
        learned[name] = WarmStart(table.save(source.signals), warm_until)
    if schema is None:
        raise InputError("there are no readings")
    return schema, learned

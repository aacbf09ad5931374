"""What a worker of format 1 sent in place of updates: predictions, for the owner to judge."""

from typing import NamedTuple

from msgspec import Struct

from siameseduo.checks.classifier.baselines import Levels
from siameseduo.events.updates import SILENT, SourceRecord
from siameseduo.model.model import Effects, Model
from siameseduo.monitor.conditions import Condition, ConditionRules, conditions_of
from siameseduo.storage.parts import Part


class Tick(NamedTuple):
    id: str
    source: str
    time: float
    origin: tuple[str, int, int] | None  # partition, offset and record timestamp
    before: float | None  # the time of the source's previous row
    label: str | None
    novel: bool
    still: list[str] | None  # features that have not moved for `frozen_after`
    baseline: tuple[float | None, Levels] | None


class Ticks(Struct):
    ticks: list[Tick]

    def apply_to(self, model: Model, now: float, effects: Effects) -> None:
        origin, fresh = None, True
        for tick in self.ticks:
            if tick.baseline:
                if model.schema:
                    model.baselines.offer(tick.source, tick.time, *tick.baseline, model.schema)
                continue
            if tick.origin and tick.origin != origin:  # one record may give several
                origin, fresh = tick.origin, model.ticked.advance(*tick.origin) < tick.origin[1]
            if fresh:
                _judge(model, tick, effects)


TICKS = Part("ticks", Ticks)


def _judge(model: Model, tick: Tick, effects: Effects) -> None:
    events, settings = model.events, model.settings
    record = events.record(tick.source) or SourceRecord(tick.time)
    if record.position or tick.time < record.time:
        return
    rules, source = ConditionRules(settings), Condition()
    rules.adopt(source, record)
    source.spoke = record.time = tick.time
    (said,) = conditions_of(settings, [tick.label], [tick.novel])
    knows_normal = settings.knows_normal(model.live.classes.taught_names())
    rules.judge(tick.source, source, said if knows_normal else None, tick.before)
    if tick.still is not None:
        constant = tick.still if record.constant is None else record.constant
        record.constant = [name for name in constant if name in tick.still]
        rules.freeze(tick.source, source, [name for name in tick.still if name not in constant])
    changed = events.close(record, [SILENT], tick.time, "recovered")
    for update in rules.updates:
        changed += events.change(record, update, model.live.number)
    effects.events += changed
    model.kept.follow(changed, tick.time)
    record.period = source.period
    events.put(tick.source, record)

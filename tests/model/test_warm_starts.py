from siameseduo.checks.drift.summaries import Summary
from siameseduo.events.updates import SourceUpdate
from siameseduo.model.entries.updates import Updates
from siameseduo.model.model import Model
from siameseduo.monitor.pages import WarmStart
from siameseduo.settings.model import ModelSettings
from siameseduo.signals.table import Learned
from siameseduo.times import DAY


def test_a_warm_start_goes_only_once_its_source_has_been_read_for_hours():
    model = Model("default", ModelSettings())
    for source in ("read", "silent"):
        model.histories.put(source, WarmStart(Learned((), {}), None))

    def left_after(day, now):
        updates = [SourceUpdate(s, day * DAY, (0, day * DAY, 0)) for s in ("read", "silent")]
        updates[0].summary = Summary(day * DAY, b"", b"")
        Updates(updates).apply_to(model, now, model.apply([], now))
        return sorted(model.histories.items)

    assert left_after(1, now=9 * DAY) == left_after(2, now=9 * DAY + 5) == ["read", "silent"]
    assert left_after(3, now=10 * DAY) == ["silent"]

"""Events are kept however they reach the model."""

from collections import Counter
from dataclasses import replace

from siameseduo.events.kept import Action, KeptEvent, KeptEvents
from siameseduo.limits import EVENTS_KEPT
from siameseduo.messages.labels import Label
from siameseduo.model.entries.labels import Labels
from siameseduo.model.model import Model
from siameseduo.settings.model import ModelSettings
from siameseduo.storage.migrations.upgrading import earlier_entry
from siameseduo.storage.packing import pack
from tests.monitor.pumps import METHOD

SETTINGS = ModelSettings(method=METHOD, normal=["."], hold=2, clear=2)


def model_after_ticks(said):
    model = Model("pumps", SETTINGS)
    examples = [Label(name, "pumps", name, 0, {"heat": heat}) for heat, name in enumerate(".a")]
    ticks = [
        [str(time), "pump", time, None, time - 1, label, False, None, None]
        for time, label in enumerate(said, 1)
    ]
    entry = earlier_entry("ticks", {"ticks": ticks})
    return model, model.apply([Labels(examples), entry], 0).events


def test_an_event_that_a_format_1_journal_opens_and_closes_is_kept():
    model, (opened, closed) = model_after_ticks("aaaa.....")
    (kept,) = model.kept.items.values()
    assert (kept.event, kept.closed, kept.reason) == (opened, closed.timestamp, "recovered")


def test_events_imported_under_another_name_are_that_models():
    parts = {name: pack(part) for name, part in model_after_ticks("aaaa")[0].parts().items()}
    (copy := Model.restore("copy", SETTINGS, parts)).leave_deployment()
    (kept,) = copy.kept.items.values()
    assert (kept.event.model, kept.reason) == ("copy", "imported")


def test_an_event_can_still_be_reviewed_when_reviewed_ones_have_filled_the_room():
    kept, opened = KeptEvents(), model_after_ticks("aaaa")[1][0]
    for number in range(2 * EVENTS_KEPT):
        review = Action(0, None, "real") if number < EVENTS_KEPT else None
        event = replace(opened, id=str(number))
        kept.put(event.id, KeptEvent(event, number, closed=number, review=review))
        kept.make_room()
        assert event.id in kept.items
    assert Counter(each.verdict for each in kept.items.values()) == {"real": 4500, None: 500}

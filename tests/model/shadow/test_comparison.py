import numpy as np
import pytest

from siameseduo.events.kept import KeptEvent
from siameseduo.messages.outputs import Event
from siameseduo.messages.reviews import Review
from siameseduo.model.changes.reviews import review
from siameseduo.model.model import Model
from siameseduo.model.shadow.comparison import compare
from siameseduo.model.shadow.record import Judged, Raised, ShadowRecord
from siameseduo.settings.model import ModelSettings
from tests.model.shadow.trial import WEAK, Trial, first_winner


@pytest.mark.parametrize(("live", "shadow", "winner"), [(WEAK, {}, "shadow"), ({}, WEAK, "live")])
def test_the_better_of_two_learners_is_found(live, shadow, winner):
    assert first_winner(Trial(1, live, shadow), days=30)[0] == winner


def test_only_readings_that_the_live_model_did_not_choose_are_judged():
    trial = Trial(0, {}, {"seed": 1}, spot_checks=0)
    for _ in range(10):
        trial.day()
    kinds = {id: each.note["kind"] for id, each in trial.live.log.items.items() if each.note}
    audits = {id for id, kind in kinds.items() if kind == "audit"}
    assert trial.shadow.record.judged.keys() == audits
    assert 0 < len(audits) < len(kinds) / 2


def test_two_that_are_equal_seldom_have_a_winner_though_asked_every_day():
    live, named = Model("m", ModelSettings()), 0
    for seed in range(100):
        rng, record, verdicts = np.random.default_rng(seed), ShadowRecord("s", {}, 0), set()
        for day in range(30):
            for number, said in enumerate(rng.choice(["a", "b"], (10, 2), p=[0.8, 0.2]).tolist()):
                record.judged[f"{day}.{number}"] = Judged(f"{day}.{number}", *said)
            verdicts.add(compare(record, live, dict.fromkeys(record.judged, "a")).verdict)
        named += bool(verdicts & {"live", "shadow"})
    assert named <= 5


def test_one_range_is_one_piece_of_evidence_and_a_withdrawn_label_is_none():
    live = Model("m", ModelSettings())
    record = ShadowRecord("s", {}, 0, judged={str(n): Judged("range", "b", "a") for n in range(99)})
    found = compare(record, live, dict.fromkeys(record.judged, "a"))
    assert (found.labels.count, found.verdict) == (1, "too early")
    assert compare(record, live, dict.fromkeys(record.judged)).labels.count == 0


def test_events_that_nobody_judged_count_against_the_one_that_is_ahead():
    live, record = Model("m", ModelSettings()), ShadowRecord("s", {}, 0, watched=[(0, 1e9)])
    for at in range(0, 3000, 100):
        event = Event(f"e{at}", "m", "p", "opened", "anomaly", None, at, at, [])
        live.kept.put(event.id, KeptEvent(event, at, closed=at + 10))
        review(live, Review(f"e{at}", "m", "false", None, None, None, at + 20))
    found = compare(record, live, {})
    assert (found.verdict, found.raised) == ("shadow", {"live: false": 30})

    record.events = {str(at): Raised("q", at, at + 10) for at in range(0, 3000, 100)}
    found = compare(record, live, {})
    assert (found.verdict, found.events.unjudged) == ("too early", 30)

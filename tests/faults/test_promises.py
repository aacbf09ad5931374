"""Each check passes a sound history, and fails one that breaks its promise."""

import json
import random

import pytest

from siameseduo.messages.records import Record
from siameseduo.settings import load_settings
from siameseduo.times import format_time
from tests.faults import exact
from tests.faults.history import History, sent
from tests.faults.load import BAD
from tests.faults.promises import CHECKS, a_new_worker_recovers, readings_are_learned_once


def record(topic, offset, message, key=None):
    return Record(topic, 0, offset, offset * 1000, key, json.dumps(message).encode())


def sound_history():
    hot = {"model": "pumps", "source": "pump", "features": {"temp": 0.9}}
    span = {"source": "pump", "from": format_time(0), "to": format_time(11), "label": "hot"}
    example = {"model": "pumps", "source": "pump", "timestamp": format_time(3), "label": "hot"}
    event = {"id": "e", "model": "pumps", "source": "pump", "timestamp": format_time(2)}
    event["problem"] = "p"
    counts = {"readings": 12, "queries": 1}
    return History(
        readings=[*(record("r", n, hot) for n in range(12)), record("r", 12, "?", BAD)],
        labels=[record("l", 0, {"id": "r:0:3"}), record("l", 1, span), record("l", 2, "?", BAD)],
        predictions=[{"id": f"r:0:{n}", "probabilities": {"hot": 1}} for n in (*range(12), 5)],
        queries=[{"model": "pumps", "id": "r:0:3"}] * 2,
        events=[event | {"kind": "opened"}, event | {"kind": "closed"}],
        examples=[
            ("l:0:0", example | {"id": "r:0:3", "asked": True}),
            ("l:0:1", example | {"id": "a/range#0", "asked": False}),
        ],
        reviews=[
            record("l", 3, {"event": "e", "acknowledged_by": "me"}),
            record("l", 4, {"source": "pump-*"}),
        ],
        kept={"e": ["me"]},
        mutes=["pump-*"],
        notified=[
            {"events": [event | {"kind": kind}], "problems": [{"id": "p", "kind": kind}]}
            for kind in ("opened", "opened", "closed")
        ],
        dead_letters=[("r:0:12", "why"), ("l:0:2", "why")],
        ledgers=[("pumps", counts | {"labels": n, "version": n}) for n in (1, 2)],
        positions=[(0, 4), (1, 2), (0, 4)],
    )


def broken(history):
    return {name for name, check in CHECKS.items() if list(check(history, load_settings()))}


def test_repeats_of_predictions_and_queries_break_nothing():
    assert broken(sound_history()) == set()


@pytest.mark.parametrize(
    ("promise", "harm"),
    [
        ("1 readings", lambda h: h.predictions.pop(0)),
        ("1 readings", lambda h: h.predictions[-1].update(id="another id")),
        ("1 readings", lambda h: h.predictions[0].update(probabilities={"hot": None})),
        ("1 readings", lambda h: h.dead_letters.pop(0)),
        ("2 labels", lambda h: h.labels.append(record("l", 3, {}))),
        ("2 labels", lambda h: h.examples.append(h.examples[0])),
        ("2 labels", lambda h: h.dead_letters.append(("l:0:0", "as well"))),
        ("2 labels", lambda h: h.ledgers[-1][1].update(labels=3)),
        ("3 queries", lambda h: h.examples.pop(0)),
        ("3 queries", lambda h: h.queries.clear()),
        ("4 budget", lambda h: h.ledgers[-1][1].update(readings=24)),
        ("4 budget", lambda h: h.queries.extend({"model": "pumps", "id": n} for n in range(30))),
        ("5 versions", lambda h: h.ledgers.append(h.ledgers[0])),
        ("5 versions", lambda h: h.positions.append((0, 3))),
        ("ranges and events", lambda h: h.examples.pop()),
        ("ranges and events", lambda h: h.events.pop()),
        ("ranges and events", lambda h: h.events.clear()),
        ("ranges and events", lambda h: h.events.insert(0, h.events[0])),
        ("reviews and mutes", lambda h: h.kept.clear()),
        ("reviews and mutes", lambda h: h.kept["e"].append("me")),
        ("reviews and mutes", lambda h: h.mutes.clear()),
        ("notifications", lambda h: h.notified.pop()),
        ("notifications", lambda h: h.events.pop()),
        ("problems", lambda h: h.notified[-1]["problems"].clear()),
        ("problems", lambda h: h.events.pop()),
        ("problems", lambda h: h.events[0].update(problem="another")),
        ("problems", lambda h: h.notified[0]["problems"].append({"id": "q", "kind": "opened"})),
    ],
)
def test_a_breach_is_found(promise, harm):
    harm(history := sound_history())
    assert promise in broken(history)


def test_an_event_that_differs_from_the_undisturbed_runs_is_found(tmp_path):
    (config := tmp_path / "settings.toml").write_text(exact.SETTINGS)
    settings, dice = load_settings(config), random.Random(0)
    steps = (
        exact.sent_at(model, step, {0} if 20 < step < 50 else (), dice)
        for step in range(80)
        for model in exact.MODELS
    )
    history = History([record("r", 0, message) for step in steps for _, message in step])
    outcomes = exact.undisturbed(sent(history.readings, BAD), settings)
    history.events = [e.message() | {"model": "windows"} for o in outcomes for e in o.events]
    assert (len(history.events), list(CHECKS["same events"](history, settings))) == (4, [])
    history.events[1]["timestamp"] = format_time(0)
    assert len(list(CHECKS["same events"](history, settings))) == 2


def test_a_record_that_was_copied_twice_is_found():
    first, second = record("r", 0, {}), record("r", 1, {})
    assert len(list(CHECKS["copied once"](History(copied=[first, second, first]), None))) == 1


def test_a_new_worker_must_have_the_whole_and_latest_model():
    def breaches(version=7, label="hot", compacted=b"parts"):
        probe = {"id": "probe:m:1", "model": "m", "model_version": version, "label": label}
        history = History(predictions=[probe])
        return len(
            list(a_new_worker_recovers(history, {"m": 7}, {"m": b"parts"}, {"m": compacted}))
        )

    assert [breaches(), breaches(6), breaches(label=None), breaches(compacted=b"")] == [0, 1, 1, 1]


@pytest.mark.parametrize(("count", "breaches"), [(2, 0), (1, 1), (3, 1), (None, 1)])
def test_a_source_must_have_learned_each_of_its_readings_once(count, breaches):
    messages = [{"model": exact.CHECKED, "source": "db", "id": id} for id in "aab"]
    history = History(readings=[record("r", at, each) for at, each in enumerate(messages)])
    assert len(list(readings_are_learned_once(history, {"db": count}))) == breaches

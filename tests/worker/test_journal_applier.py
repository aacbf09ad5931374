"""The learn agent's work, with no broker."""

import json
from itertools import count

import numpy as np
import pytest

from siameseduo.errors import InputError
from siameseduo.events.updates import Finding, SourceUpdate
from siameseduo.kafka.cluster.dead_letters import PREFIX
from siameseduo.kafka.state import journal
from siameseduo.learning.papers.method import PaperTrainer
from siameseduo.messages.records import Record
from siameseduo.settings import load_settings
from siameseduo.storage.packing import FORMAT, unpack
from tests.integration.plant import answers, readings, starters
from tests.worker.journal import Desk, examples_in, label_entry, report_entry, updates_entry


@pytest.fixture
def desk():
    return Desk(load_settings(method="actiq", budget=0.2))


def entries(labels, first=0):
    return [label_entry(label, offset) for offset, label in zip(count(first), labels)]


def causes(applied):
    letters = applied.changes.dead_letters
    return [dict(letter.headers)[PREFIX + "exception.message"].decode() for letter in letters]


def test_a_label_forwarded_twice_is_learned_once_even_by_the_next_owner(desk):
    labels = entries(starters(6))
    assert len(examples_in(desk.apply(labels[:4] + labels[:2]).changes)) == 4
    assert len(examples_in(desk.restart().apply(labels).changes)) == 2
    assert desk.totals()["labels"] == 6


def test_labels_that_the_journal_lost_are_learned_when_all_are_sent_again(desk):
    labels = entries(starters(9))
    desk.apply(labels[:3] + labels[6:])
    again = desk.restart().apply(labels)
    assert [json.loads(kept.value)["id"] for kept in examples_in(again.changes)] == [
        "s3",
        "s4",
        "s5",
    ]
    assert (causes(again), desk.totals()["labels"]) == ([], 9)


def test_a_label_older_than_the_fingerprints_is_known_or_a_dead_letter(desk, monkeypatch):
    monkeypatch.setattr("siameseduo.model.labels.applied._PER_PAGE", 2)
    monkeypatch.setattr("siameseduo.model.labels.applied._PAGES", 2)
    labels = entries(starters(9))
    desk.apply(labels[1:])
    assert sum(part.startswith("applied/") for part in desk.stored["default"]) == 2
    again = desk.restart().apply(labels)
    assert (again.changes.examples, len(causes(again))) == ([], 1)
    assert "send it again" in causes(again)[0]


@pytest.mark.parametrize("size", [1, 2, 3, 4])
def test_an_overhaul_closes_the_event_before_it_however_entries_are_batched(desk, size):
    def opening(time, overhauls):
        hot = {"class": Finding("fault", time, label="hot")}
        return updates_entry(SourceUpdate("pump", time, (0, time, 0), overhauls, hot))

    desk.apply(entries(starters(4)))
    overhaul = label_entry({"source": "pump", "baseline": "reset"}, 4)
    journalled = [opening(1, 0), overhaul, opening(2, 0), opening(3, 1)]
    batches = (desk.apply(journalled[start : start + size]) for start in range(0, 4, size))
    events = [(event.kind, event.since) for batch in batches for event in batch.changes.events]
    assert events == [("opened", 1), ("closed", 1), ("opened", 3)]


def test_readings_sent_again_earn_no_more_queries(desk):
    desk.apply(entries(starters()))
    report = report_entry(desk, readings(200))
    asked = desk.apply([report]).queries
    assert asked
    assert desk.restart().apply([report]).queries == []
    assert (desk.totals()["readings"], desk.totals()["queries"]) == (200, len(asked))


def test_the_next_owner_has_the_open_queries_and_takes_their_answers(desk):
    desk.apply(entries(starters()))
    asked = [query.message() for query in desk.apply([report_entry(desk, readings(200))]).queries]
    [reopened] = desk.restart().applier.open_models()
    assert [query.message() for query in reopened] == asked
    applied = desk.apply(entries(answers(asked), first=100))
    assert (len(examples_in(applied.changes)), causes(applied)) == (len(asked), [])


@pytest.mark.parametrize("harm", ["raises", "NaN"])
def test_a_label_that_breaks_training_is_the_only_one_lost(desk, monkeypatch, harm):
    learn, weights = PaperTrainer.learn, PaperTrainer.weights

    def breaking(trainer, examples):
        learn(trainer, examples)
        trainer.spoilt = any(example.id == "s3" for example in examples)
        if trainer.spoilt and harm == "raises":
            raise OverflowError("too much")

    def spoilt(trainer):
        nan = {"layer": np.full(1, float("nan"), "float32")}
        return nan if getattr(trainer, "spoilt", False) else weights(trainer)

    monkeypatch.setattr(PaperTrainer, "learn", breaking)
    monkeypatch.setattr(PaperTrainer, "weights", spoilt)
    labels = entries(starters(6) + starters(2, model="other"))
    applied = desk.apply(labels)
    assert [json.loads(letter.value)["id"] for letter in applied.changes.dead_letters] == ["s3"]
    assert "training failed" in causes(applied)[0]
    assert (desk.totals()["labels"], desk.totals("other")["labels"]) == (5, 2)

    monkeypatch.undo()
    again = desk.restart().apply(labels)
    assert (again.changes.examples, causes(again)) == ([], [])


def test_an_abandoned_label_is_one_dead_letter_and_is_never_learned(desk):
    *first, fatal = entries(starters(3))
    desk.apply(first)
    assert causes(desk.commit(desk.applier.abandon(fatal, "it was fatal"))) == ["it was fatal"]
    assert causes(desk.commit(desk.applier.abandon(fatal, "it was fatal"))) == []
    assert desk.restart().apply([fatal]).changes.examples == []


def test_names_seen_only_in_unusable_labels_take_no_place(desk):
    applied = desk.apply(entries({"model": f"m{n}", "id": "x", "label": "a"} for n in range(50)))
    assert len(causes(applied)) == 50
    assert (desk.stored, desk.admitted) == ({}, set())


def test_a_deleted_model_takes_no_place_and_its_successor_has_a_later_version(desk):
    desk.apply(entries(starters(4)))
    ledger = desk.stored["default"]["ledger"]
    desk.stored["default"] = {"ledger": ledger, "applied/0": desk.stored["default"]["applied/0"]}
    assert list(desk.restart().applier.open_models()) == []
    assert desk.admitted == set()
    assert desk.apply(entries(starters(4))).changes.examples == []  # the same labels again
    desk.apply(entries(starters(4), first=4))
    assert unpack(desk.stored["default"]["weights"])["version"] > unpack(ledger)["version"]


def test_a_report_rewrites_no_weights(desk):
    desk.apply(entries(starters()))
    parts = {part for _, part in desk.apply([report_entry(desk, readings(50))]).changes.parts}
    assert "ledger" in parts
    assert not parts & {"weights", "trainer"}


def test_the_sample_of_readings_is_stored_seldom_while_nothing_is_asked():
    desk = Desk(load_settings(method="adaptive", max_open_queries=1))
    desk.apply(entries(starters()))
    written = []
    for first in range(0, 6000, 100):
        report = report_entry(desk, readings(100), first)
        written.append({part for _, part in desk.apply([report]).changes.parts})
    assert desk.totals()["readings"] == 6000
    assert 2 <= sum("watch" in parts for parts in written) <= 15
    assert all("watch" in parts for parts in written if "weights" in parts)


def test_a_stranger_is_a_dead_letter_and_a_later_format_is_left_alone(desk):
    assert causes(desk.apply([Record("j", 0, 0, 0, None, b"?")])) == ["this is not a journal entry"]
    headers = [("format", str(FORMAT + 1).encode()), ("kind", journal.LABEL.encode())]
    with pytest.raises(InputError, match="later version"):
        desk.apply([Record("j", 0, 1, 0, b"default", b"?", headers)])

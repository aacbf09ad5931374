"""Journal entries, and a JournalApplier whose commits go to a dictionary."""

import json

from siameseduo.kafka.state import journal
from siameseduo.messages.readings import ReadingDecoder
from siameseduo.messages.records import Record
from siameseduo.model.entries.report import REPORT
from siameseduo.model.entries.updates import UPDATES, Updates
from siameseduo.model.parts import WEIGHTS
from siameseduo.model.scoring import Scoring
from siameseduo.storage.packing import pack, unpack
from siameseduo.worker.agents.journal_applier import JournalApplier
from tests.brokers.deployment import is_history

NOW = 1_800_000_000.0


def _record(topic, offset, message):
    return Record(topic, 0, offset, int(NOW * 1000), None, json.dumps(message).encode())


def _entry(offset, model, value, headers):
    as_fetched = [(name, v.encode() if isinstance(v, str) else v) for name, v in headers]
    return Record("journal", 0, offset, 0, model.encode(), value, as_fetched)


def label_entry(label, offset):
    original = _record("labels", offset, label)
    headers = journal.headers(journal.LABEL, original)
    return _entry(offset, label.get("model", "default"), original.value, headers)


def report_entry(desk, readings, first=0):
    scoring = Scoring(desk.settings.for_model("default"), lambda source: None)
    scoring.adopt(WEIGHTS.read(desk.stored["default"][WEIGHTS]))
    records = [
        _record("readings", offset, reading) for offset, reading in enumerate(readings, first)
    ]
    scoring.score(ReadingDecoder(desk.settings.input).decode(records)[0], NOW)
    report = pack(scoring.take_report().stored())
    return _entry(0, "default", report, journal.headers(REPORT))


def updates_entry(*updates):
    value = pack(Updates(list(updates)))
    return _entry(0, "default", value, journal.headers(UPDATES))


class Desk:
    def __init__(self, settings):
        self.settings, self.stored = settings, {}
        self.restart()

    def restart(self):
        self.admitted = set()
        self.applier = JournalApplier(self.settings, self.stored, self, lambda model, ids: {})
        return self

    def admit(self, model):
        self.admitted.add(model)

    def release(self, model):
        self.admitted.discard(model)

    def apply(self, records):
        return self.commit(self.applier.apply(records, NOW))

    def commit(self, applied):
        for (model, part), data in applied.changes.parts.items():
            parts = self.stored.setdefault(model, {})
            parts.pop(part, None)
            if data:
                parts[part] = data
        return applied

    def totals(self, model="default"):
        return unpack(self.stored[model]["ledger"])["tally"]


def examples_in(changes):
    return [each for each in changes.examples if not is_history(each)]

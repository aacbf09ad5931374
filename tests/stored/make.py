"""Saves a release's formats: `python -m tests.stored.make --broker HOST:PORT`, on real Kafka.

Run it when the format's number goes up, and keep the folders of earlier formats for ever. Each has
a model file for each method, a dump of the internal topics, and what the models predicted.
"""

import argparse
import gzip
import json
import tempfile
from base64 import b64decode, b64encode
from pathlib import Path

import numpy as np

from siameseduo import ActiveLearner
from siameseduo.kafka.models.control import Models
from siameseduo.kafka.state import journal
from siameseduo.kafka.state.chunks import read_state
from siameseduo.messages.records import Record
from siameseduo.storage.packing import FORMAT
from siameseduo.times import format_time
from tests.brokers.deployment import Deployment
from tests.checks.usual.sources import DAY, HOUR, MONDAY
from tests.monitor.pumps import observe
from tests.monitor.test_anomalies import FAULT, host, until

METHODS = ("siameseduo", "adaptive")
SETTINGS = """
partitions = 1
budget = 0.05
normal = ["normal"]
hold = 1e6
frozen_after = 5
baseline = 10
range_examples = 6
novelty_events = false
query_lifetime = 1e9
[models.siameseduo]
method = "siameseduo"
options = { memory = 3 }
[models.adaptive]
method = "adaptive"
"""
START = 1_700_000_000
PROBE = {"flow": 50.0, "shake": 70.0}


def pump_readings(model, seconds, raised, stuck=False):
    rng = np.random.default_rng(seconds.start)
    for second in seconds:
        flow, shake = (50 + rng.normal(size=2)).round(3).tolist()
        features = {"flow": 50.0 if stuck else flow, "shake": shake + raised}
        time = format_time(START + second)
        yield {"model": model, "source": "pump-1", "timestamp": time, "features": features}


def work_order(model, seconds, raised, label):
    span = {"from": format_time(START + seconds[0]), "to": format_time(START + seconds[-1])}
    order = {"model": model, "source": "pump-1", "label": label} | span
    return order | {"readings": list(pump_readings(model, seconds[::5], raised))}


def probabilities(file):
    """For a reading of the stored source, whose baseline is in the file."""
    return ActiveLearner.load(file).observe(PROBE, source="pump-1").prediction.probabilities


def write_dump(path, records):
    def text(data):
        return data and b64encode(data).decode()

    rows = [
        [role, r.offset, text(r.key), text(r.value), [(k, text(v)) for k, v in r.headers]]
        for role, r in records
    ]
    path.write_bytes(gzip.compress(json.dumps(rows, default=bytes.decode).encode(), mtime=0))


def read_dump(path):
    """Records whose topic is the role: journal, state, sources or examples."""

    def data(text):
        return None if text is None else b64decode(text)

    return [
        Record(role, 0, offset, 0, data(key), data(value), [(k, data(v)) for k, v in headers])
        for role, offset, key, value, headers in json.loads(gzip.decompress(path.read_bytes()))
    ]


def load_dump(deployment, path):
    """Gives the journal's entries."""
    records = read_dump(path)
    entries = {record.offset: record for record in records if record.topic == "journal"}
    trimmed = Record("journal", 0, 0, 0, None, b"so that offsets are as they were")
    in_place = [entries.get(offset, trimmed) for offset in range(max(entries) + 1)]
    for record in in_place + [record for record in records if record.topic != "journal"]:
        deployment.send(record.topic, [record.value], record.key, headers=list(record.headers))
    return list(entries.values())


def teach(deployment, model):
    """In steps. It ends with a baseline, two ranges, open queries and an open event."""
    deployment.send("readings", pump_readings(model, range(40), 0))
    yield deployment.model(model, readings=40)
    orders = [(range(10, 40), 0, "normal"), (range(40, 70), 20, "rubbing")]
    deployment.send("labels", [work_order(model, *order) for order in orders])
    yield deployment.model(model, labels=2)
    events = len(deployment.messages("events"))
    deployment.send("readings", pump_readings(model, range(70, 130), 20, stuck=True))
    deployment.messages("events", events + 1)
    yield deployment.model(model, readings=100, open_queries=1)


def add_pending_labels(deployment):
    """As if the worker had stopped between passing them on and learning them."""
    for offset, model in enumerate(METHODS, start=1000):
        label = {"id": "pending", "model": model, "label": "normal", "features": {"flow": 0.0}}
        value = json.dumps(label).encode()
        original = Record(deployment.topics.labels, 0, offset, START * 1000, None, value)
        headers = journal.headers(journal.LABEL, original)
        deployment.send("journal", [value], model, headers=headers)


def save_detecting(folder):
    """Warm, with a named event, a mute, and a source in the middle of another event."""
    opened, *_ = observe(learner := ActiveLearner(detect=True), host("reviewed"))
    learner.review(opened.id, "real", "leak", "restart it")
    learner.mute("muted", MONDAY, MONDAY + 9 * DAY)
    observe(learner, until(host(), FAULT + HOUR)[0])
    learner.save(folder / "detecting")


def make(broker, folder):
    with tempfile.TemporaryDirectory() as scratch, Deployment(broker, scratch, SETTINGS) as made:
        worker = made.create_topics().start_worker()
        entries = {}  # by offset, taken before the worker trims them
        for model in METHODS:
            for _ in teach(made, model):
                entries |= {record.offset: record for record in made.records("journal")}
        assert worker.stop() == 0, worker.log
        add_pending_labels(made)
        folder.mkdir(exist_ok=True)
        models, expected = Models(made.settings), {}
        for model in METHODS:
            parts = read_state(made.settings).models[model]
            assert {"baseline", "range", "source", "entry"} <= {p.split("/")[0] for p in parts}
            models.export(model, file := folder / f"{model}.model")
            summary = {k: v for k, v in models.summary(model).items() if k != "workers"}
            expected[model] = {"summary": summary, "probe": probabilities(file)}
        save_detecting(folder)
        expected["events"] = made.messages("events")
        (folder / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")

        entries |= {record.offset: record for record in made.records("journal")}
        dump = [("journal", record) for record in entries.values()]
        dump += [("sources", record) for record in made.records("sources")]  # at their offsets
        for role in ("state", "examples"):
            compacted = {record.key: record for record in made.records(role)}.values()
            dump += [(role, record) for record in sorted(compacted, key=lambda r: r.offset)]
        write_dump(folder / "topics.json.gz", dump)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--broker", required=True)
    make(parser.parse_args().broker, Path(__file__).parent / f"format-{FORMAT}")

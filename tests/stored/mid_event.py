"""Saves what a release stores in mid-event: `python -m tests.stored.mid_event BROKER FOLDER`.

One pump has an open fault, one is halfway to one, and one opens its event in journal entries that
are not yet applied. Another model has a silent source. A learner's file has the same, and half a
window and half a baseline.
"""

import json
import sys
import tempfile
import tomllib
from pathlib import Path

from siameseduo import ActiveLearner
from siameseduo.times import format_time
from tests.brokers.deployment import Deployment, eventually
from tests.stored.make import START, write_dump

PUMPS = """
method = "sklearn.naive_bayes:GaussianNB"
budget = 0
normal = ["normal"]
hold = 20
clear = 20
window = { size = 4, summaries = ["mean"] }
"""
SETTINGS = f"partitions = 1\n[models.quiet]\nsilent_after = 2\n[models.pumps]{PUMPS}"
EXAMPLES = [({"heat:mean": heat}, "hot" if heat > 5 else "normal") for heat in (0, 1, 9, 10)]
ONSETS = {"open": 12, "halfway": 48, "pending": 64}  # when each pump turns hot
STORED, APPLIED = 102, 60  # seconds of readings; the state has only the first so many


def readings(seconds, repaired=10**9, sources=ONSETS):
    for second in seconds:
        for source in sources:
            heat = 9.5 if ONSETS[source] <= second < repaired else 0.5
            yield source, START + second, {"heat": heat}


def send(deployment, model, readings):
    for source, time, features in readings:
        message = {"model": model, "timestamp": format_time(time), "features": features}
        deployment.send("readings", [message], source)


def observe(learner, readings):
    sources, times, rows = zip(*readings, strict=True)
    outcomes = learner.observe_many(rows, None, sources, times)
    return [event.message() for outcome in outcomes for event in outcome.events]


def save_topics(broker, path):
    with tempfile.TemporaryDirectory() as scratch, Deployment(broker, scratch, SETTINGS) as made:
        made.create_topics()
        labels = [{"model": "pumps", "features": row, "label": label} for row, label in EXAMPLES]
        made.send("labels", labels)
        worker = made.start_worker()
        made.model("pumps", labels=len(labels))
        assert worker.stop() == 0
        worker = made.start_worker()
        send(made, "quiet", [("mute", START, {"heat": 1})])
        send(made, "pumps", readings(range(APPLIED)))
        made.model("pumps", readings=len(ONSETS) * APPLIED // 4)
        applied = made.messages("events", 2)
        dump = []
        for role in ("state", "examples"):
            compacted = {record.key: record for record in made.records(role)}.values()
            dump += [(role, record) for record in sorted(compacted, key=lambda r: r.offset)]
        send(made, "pumps", readings(range(APPLIED, STORED), sources=["pending"]))
        events = eventually(lambda: made.messages("events")[2:])
        write_dump(path, [("journal", record) for record in made.records("journal")] + dump)
        return {"applied": applied, "pending": events}


def save_learner(path):
    learner = ActiveLearner(**tomllib.loads(PUMPS), baseline=2, frozen_after=1e6)
    learner.teach(EXAMPLES)
    before = observe(learner, readings(range(APPLIED + 2)))
    before += observe(learner, [("new", START + s, {"heat": 100}) for s in range(6)])
    learner.save(path)
    return {"before": before, "after": go_on(learner)}


def go_on(learner):
    events = observe(
        learner, [("new", START + s, {"heat": 100 + 9 * (s > 7)}) for s in range(6, 60)]
    )
    return events + observe(learner, readings(range(APPLIED + 2, 200), repaired=120))


if __name__ == "__main__":
    broker, folder = sys.argv[1], Path(sys.argv[2])
    expected = save_topics(broker, folder / "mid-event.json.gz")
    expected |= save_learner(folder / "mid-event.model")
    (folder / "mid-event.json").write_text(json.dumps(expected, indent=1) + "\n")

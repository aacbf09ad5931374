"""Saves what a release stores in mid-event, with warm sources: `python warm.py BROKER FOLDER`.

Run it as a file, with the release to sample first on the PYTHONPATH. It writes a learner's file for
each of two models, a dump of a deployment's internal topics, and the events that each raised.

| model | source | at the stop |
|---|---|---|
| hosts | calm | warm, with no event |
| hosts | named | had an anomaly, which was reviewed as a real "leak" |
| hosts | dismissed | had one that was reviewed as false, and is in its like, which is held back |
| hosts | near | had a near miss, and the query about it is open |
| hosts | leaking | has an open anomaly, which was acknowledged |
| hosts | stuck | has an open frozen event |
| hosts | muted | has a fault under a mute |
| hosts | pending | has an anomaly that opens in journal entries which are not yet applied |
| hosts | taught | has sent nothing, and has a history from `teach` (only in the topics) |
| hosts | gone | has an open silent event (in the topics it belongs to the model "quiet") |
| pumps | hot | has an open fault and an open anomaly |

The journal also holds reports, an example for "pumps", and a review of "leaking" sent as an edit.
"""

import json
import sys
import tempfile
import tomllib
import zlib
from pathlib import Path

import numpy as np
import pandas as pd

from siameseduo import ActiveLearner
from siameseduo.times import format_time
from tests.brokers.deployment import Deployment, eventually
from tests.stored.make import write_dump

MONDAY, STEP, HOUR, DAY = 1_736_121_600, 600, 3600, 86_400
EARLIER, ONSET, APPLIED = 2 * DAY + 6 * HOUR, 3 * DAY + 6 * HOUR, 3 * DAY + 5 * HOUR
STOP = ONSET + 2 * HOUR  # every fault is repaired as the worker stops

HOSTS = """
detect = true
counters = ["sent"]
states = ["mode"]
frozen_after = 3600
silent_after = 3600
budget = 0
questions_per_day = 20
query_lifetime = 1e9
forget_after = 1e9
"""
METHOD = "sklearn.naive_bayes:GaussianNB"
PUMPS = f"""
detect = true
method = "{METHOD}"
budget = 0
normal = ["normal"]
hold = 1200
clear = 1200
forget_after = 1e9
"""
SETTINGS = f"partitions = 1\n[models.hosts]{HOSTS}[models.pumps]{PUMPS}[models.quiet]{HOSTS}"
EXAMPLES = [({"heat": heat}, "hot" if heat > 65 else "normal") for heat in (48, 52, 78, 82)]

# By source: a signal, how far it is raised, from when and for how long.
FAULTS = {
    "calm": [],
    "named": [("memory", 30, EARLIER, 2 * HOUR)],
    "dismissed": [("disk", 30, EARLIER, 2 * HOUR), ("disk", 30, ONSET + HOUR, HOUR)],
    "near": [("memory", -5.5, EARLIER + 12 * HOUR, STEP)],
    "leaking": [("memory", 30, ONSET, 2 * HOUR)],
    "stuck": [],
    "muted": [("memory", 30, ONSET, 9 * HOUR)],
    "pending": [("memory", -30, ONSET, 2 * HOUR)],
    "hot": [("heat", 30, ONSET, 2 * HOUR)],
}
SOURCES = [source for source in FAULTS if source != "hot"]


def readings(sources, start, end, faults=FAULTS):
    """Each as (source, time, features), in time order. Times are given in seconds since MONDAY."""
    for second in range(start, end, STEP):
        for source in sources:
            rng = np.random.default_rng([zlib.crc32(source.encode()), second])
            memory, disk, jitter = rng.normal(50, 1, 3).round(3).tolist()
            if source == "stuck" and ONSET <= second < STOP:
                disk = 50.0
            mode = "serving" if second // HOUR % 2 else "syncing"
            features = {"memory": memory, "disk": disk, "sent": 5 * second + jitter, "mode": mode}
            features = {"heat": memory} if source == "hot" else features
            for signal, size, since, length in faults.get(source, ()):
                features[signal] += size * (since <= second < since + length)
            yield source, MONDAY + second, features


def send(deployment, model, readings):
    messages = (
        (source, {"model": model, "timestamp": format_time(time), "features": features})
        for source, time, features in readings
    )
    deployment.send_pairs("readings", messages)


def observe(learner, readings):
    """Gives the events, as messages."""
    sources, times, rows = zip(*readings, strict=True)
    ids = [f"{source}@{time}" for source, time in zip(sources, times, strict=True)]
    outcomes = learner.observe_many(rows, ids, sources, times)
    return [event.message() for outcome in outcomes for event in outcome.events]


def event_id(events, source):
    return next(event["id"] for event in events if event["source"] == source)


def save_learners(folder):
    hosts, pumps = (ActiveLearner(**tomllib.loads(settings)) for settings in (HOSTS, PUMPS))
    events = observe(hosts, readings([*SOURCES, "gone"], 0, APPLIED))
    hosts.review(event_id(events, "named"), "real", "leak", "restart it")
    hosts.review(event_id(events, "dismissed"), "false")
    hosts.mute("muted", MONDAY + APPLIED, MONDAY + 9 * DAY)
    events += observe(hosts, readings(SOURCES, APPLIED, STOP))
    assert hosts.counts["held_back"] == 1
    pumps.teach(EXAMPLES)
    events += observe(pumps, readings(["hot"], 0, STOP))
    hosts.save(folder / "warm-hosts.model")
    pumps.save(folder / "warm-pumps.model")
    return events


def save_topics(broker, folder):
    with tempfile.TemporaryDirectory() as scratch, Deployment(broker, scratch, SETTINGS) as made:
        worker = made.create_topics().start_worker().ready()
        warm_up(made)
        review(made)
        begin_faults(made)
        assert worker.stop() == 0
        # Only the worker's own clock can make a source silent, so this waits for a short time.
        head, _, tail = SETTINGS.rpartition("silent_after = 3600")
        worker = made.configure(f"{head}silent_after = 1{tail}").start_worker()
        eventually(lambda: [e for e in made.messages("events") if e["type"] == "silent"])
        assert worker.stop() == 0
        applied, owners = made.messages("events"), compacted(made)

        worker = made.configure(SETTINGS).start_worker()
        journal = add_pending_entries(made)
        assert worker.stop() == 0
        # As if the owner had stopped first: only the checkpoints are as late as the journal.
        dump = journal + [pair for pair in owners if not is_checkpoint(pair[1])]
        dump += [pair for pair in compacted(made) if is_checkpoint(pair[1])]
        write_dump(folder / "warm-topics.json.gz", dump)
        assert made.dead_letters() == []
        query = next(each for each in made.messages("queries") if each["source"] == "near")
        pending = made.messages("events")[len(applied) :]
        return {"applied": applied, "pending": pending, "query": query["id"]}


def warm_up(made):
    made.send("labels", [{"model": "pumps", "features": f, "label": c} for f, c in EXAMPLES])
    made.served("pumps", labels=len(EXAMPLES))
    send(made, "hosts", readings(SOURCES, 0, APPLIED))
    send(made, "quiet", readings(["gone"], 0, APPLIED))
    send(made, "pumps", readings(["hot"], 0, STOP))
    made.model("hosts", readings=len(SOURCES) * (APPLIED // STEP - 1), open_queries=1)
    past = readings(["taught"], 0, STOP)
    rows = [{"time": format_time(time), "source": source} | row for source, time, row in past]
    pd.DataFrame(rows).to_csv(history := made.folder / "history.csv", index=False)
    taught = made.run("teach", history, "--model", "hosts", "--label-column", "none")
    assert taught.returncode == 0, taught.stderr


def review(made):
    events = made.messages("events")
    leak = {"verdict": "real", "label": "leak", "note": "restart it"}
    mute = {"muted_from": format_time(MONDAY + APPLIED), "muted_until": "2100-01-01T00:00:00Z"}
    messages = [
        {"source": "muted"} | mute,
        {"event": event_id(events, "named"), "edit_id": "naming"} | leak,
        {"event": event_id(events, "dismissed"), "verdict": "false"},
    ]
    made.send("labels", [{"model": "hosts", "labelled_by": "ann"} | m for m in messages], "one")
    made.served("hosts", labels=2)


def begin_faults(made):
    send(made, "hosts", readings([s for s in SOURCES if s != "pending"], APPLIED, STOP))
    eventually(lambda: made.model("hosts")["counts"]["held_back"])
    eventually(lambda: [e for e in made.messages("events") if e["type"] == "frozen"])
    leaking = event_id(made.messages("events"), "leaking")
    acknowledged = made.run("events", "ack", leaking, "--by", "bob")
    assert acknowledged.returncode == 0, acknowledged.stderr


def add_pending_entries(made):
    """Gives the journal's records."""
    leaking = event_id(made.messages("events"), "leaking")
    edit = {"edit_id": "pending", "event": leaking, "verdict": "real", "labelled_by": "bob"}
    example = {"model": "pumps", "id": "pending", "features": {"heat": 50}, "label": "normal"}
    send(made, "hosts", readings(["pending"], APPLIED, STOP))
    made.send("labels", [edit | {"model": "hosts"}, example])
    made.model("pumps", labels=len(EXAMPLES) + 1)
    made.model("hosts", labels=3, readings=len(SOURCES) * (STOP // STEP - 1))
    eventually(lambda: [e for e in made.messages("events") if e["source"] == "pending"])
    return [("journal", record) for record in made.records("journal")]


def compacted(made):
    """The state and the examples, each record with its topic's role."""
    return [
        (role, record)
        for role in ("state", "examples")
        for record in sorted(
            {r.key: r for r in made.records(role)}.values(), key=lambda r: r.offset
        )
    ]


def is_checkpoint(record):
    return b',"sources/' in record.key


if __name__ == "__main__":
    broker, folder = sys.argv[1], Path(sys.argv[2])
    expected = {"learners": save_learners(folder)} | save_topics(broker, folder)
    (folder / "warm.json").write_text(json.dumps(expected, indent=1) + "\n")

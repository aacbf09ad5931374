"""What format 2 stored in mid-event is taken over whole: events, reviews and warm sources."""

import json
from pathlib import Path

from siameseduo import ActiveLearner
from siameseduo.kafka.state import journal
from tests.brokers.deployment import eventually
from tests.cli.commands import json_of
from tests.stored.make import load_dump
from tests.stored.warm import (
    APPLIED,
    FAULTS,
    HOUR,
    METHOD,
    SETTINGS,
    SOURCES,
    STOP,
    event_id,
    observe,
    readings,
    send,
)

FOLDER = Path(__file__).parent / "format-2"
STORED = json.loads((FOLDER / "warm.json").read_text())
END = STOP + 12 * HOUR  # too soon for a source that had lost its state to be warm again
NEW_FAULTS = FAULTS | {name: [("memory", 30, STOP + HOUR, 2 * HOUR)] for name in ("calm", "taught")}


def still_open(events):
    closed = {event["id"] for event in events if event["kind"] == "closed"}
    return {e["id"]: (e["source"], e["type"]) for e in events if e["id"] not in closed}


def assert_taken_over(before, after, newly_faulty):
    """The open events recover under their ids, and only the new faults open others."""
    were_open = still_open(before)
    assert sorted(were_open.values()) == [
        ("gone", "silent"),
        ("hot", "anomaly"),
        ("hot", "fault"),
        ("leaking", "anomaly"),
        ("pending", "anomaly"),
        ("stuck", "frozen"),
    ]
    reasons = {event["id"]: event["reason"] for event in after if event["kind"] == "closed"}
    assert {id: reasons.get(id) for id in were_open} == dict.fromkeys(were_open, "recovered")
    opened = [event for event in after if event["kind"] == "opened"]
    assert sorted(event["source"] for event in opened) == newly_faulty
    for event in opened:
        about = event["type"], event["signals"][0]["name"], event["label"], event["note"]
        assert about == ("anomaly", "memory", "leak", "restart it")
        assert event["like"] == event_id(before, "named")


def test_saved_learners_go_on():
    hosts = ActiveLearner.load(FOLDER / "warm-hosts.model")
    pumps = ActiveLearner.load(FOLDER / "warm-pumps.model", method=METHOD)
    assert hosts.warming_up == pumps.warming_up == {}
    events = observe(hosts, readings(["gone"], APPLIED, STOP))
    events += observe(hosts, readings([*SOURCES, "gone"], STOP, END, NEW_FAULTS))
    events += observe(pumps, readings(["hot"], STOP, END))
    assert_taken_over(STORED["learners"], events, ["calm"])
    assert hosts.counts["held_back"] == 1


def test_a_worker_goes_on_from_the_dumped_topics(deployment):
    def show(source):
        id = event_id(before, source)
        return json_of("events", "show", id, "--config", deployment.config)

    def all_recovered():
        events = deployment.messages("events")[len(STORED["pending"]) :]
        has_new = {"calm", "taught"} <= {event["source"] for event in events}
        return has_new and not still_open(before + events) and events

    before = STORED["applied"] + STORED["pending"]
    deployment.configure(SETTINGS).create_topics()
    entries = load_dump(deployment, FOLDER / "warm-topics.json.gz")
    assert {journal.read_entry(entry).kind for entry in entries} == {"label", "report", "updates"}
    deployment.start_worker()

    pending = deployment.messages("events", len(STORED["pending"]))
    assert [event["id"] for event in pending] == [event["id"] for event in STORED["pending"]]
    eventually(lambda: STORED["query"] in {each["id"] for each in deployment.messages("queries")})
    deployment.served("pumps", labels=5)
    deployment.served("hosts", labels=3)
    actions = [(action["what"], action["by"]) for action in show("leaking")["actions"]]
    assert actions == [("acknowledged", "bob"), ("real", "bob")]
    assert [action["what"] for action in show("dismissed")["actions"]] == ["false"]

    send(deployment, "hosts", readings([*SOURCES, "taught"], STOP, END, NEW_FAULTS))
    send(deployment, "quiet", readings(["gone"], APPLIED, END))
    send(deployment, "pumps", readings(["hot"], STOP, END))
    assert_taken_over(before, eventually(all_recovered), ["calm", "taught"])

    answer = {"model": "hosts", "id": STORED["query"], "label": "normal"}
    deployment.send("labels", [answer])
    deployment.model("hosts", labels=4)
    assert deployment.dead_letters() == []

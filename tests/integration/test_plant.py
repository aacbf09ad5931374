"""Range labels, events and the day's questions, on real Kafka."""

import time

import numpy as np

from siameseduo.times import format_time, parse_time
from tests.brokers.deployment import eventually

SETTINGS = """
method = "adaptive"
budget = 0.2
normal = ["normal"]
hold = 10
clear = 10
baseline = 20
novelty_events = false
questions_per_day = 3
predictions = "changes"
"""
START = time.time() // 1 - 86_400


def send(deployment, source, seconds, level, raised=0):
    """One reading a second, each with its own time as its record's."""
    rng = np.random.default_rng(seconds.start)
    for second in seconds:
        features = {"flow": level + rng.normal(), "shake": level + raised + rng.normal()}
        reading = {"timestamp": format_time(START + second), "features": features}
        deployment.send("readings", [reading], source, timestamp=int(START + second) * 1000)


def second_of(text):
    return parse_time(text) - START


def span(source, first, last, label):
    times = {"from": format_time(START + first), "to": format_time(START + last)}
    return {"source": source, "label": label, "labelled_by": "night shift"} | times


def standing(deployment):
    latest = {example["id"]: example for example in deployment.messages("examples")}
    return [example for example in latest.values() if example["label"]]


def test_a_range_on_one_pump_opens_an_event_on_another_that_outlives_the_worker(deployment):
    deployment.configure(SETTINGS).create_topics()
    send(deployment, "pump-1", range(100), 50)
    send(deployment, "pump-1", range(100, 200), 50, raised=20)
    worker = deployment.start_worker().ready()
    deployment.model(readings=200)

    ranges = [span("pump-1", 0, 99, "normal"), span("pump-1", 100, 199, "rubbing")]
    deployment.send("labels", [*ranges, span("pump-1", -9000, -8000, "normal")])
    deployment.served(labels=2)
    assert "expired" in deployment.dead_letters(1)[0][1]
    examples = standing(deployment)
    assert 20 < len(examples) <= 48
    assert {example["labelled_by"] for example in examples} == {"night shift"}

    send(deployment, "pump-2", range(200, 260), 500)
    send(deployment, "pump-2", range(260, 271), 500, raised=20)  # the clock stops at the hold's end
    [opened] = deployment.messages("events", 1)
    assert (opened["source"], opened["kind"], opened["label"]) == ("pump-2", "opened", "rubbing")
    assert (second_of(opened["since"]), second_of(opened["timestamp"])) == (260, 270)

    def changes():
        own = (p for p in deployment.messages("predictions") if p["source"] == "pump-2")
        return [(second_of(p["timestamp"]), p["label"]) for p in own]

    eventually(lambda: (260, "rubbing") in changes())
    assert changes() == [(200, "normal"), (260, "rubbing")]

    worker.kill()
    send(deployment, "pump-2", range(271, 320), 500, raised=20)
    send(deployment, "pump-2", range(320, 360), 500)
    deployment.start_worker()

    def own_events():
        """The next worker may score pump-1's last readings again, and it now knows their fault."""
        return [event for event in deployment.messages("events") if event["source"] == "pump-2"]

    _, closed = eventually(lambda: len(found := own_events()) > 1 and found)
    assert (closed["id"], closed["kind"]) == (opened["id"], "closed")
    assert second_of(closed["timestamp"]) == 330

    deployment.send("labels", [ranges[1] | {"label": "cavitation"}, ranges[0] | {"label": None}])
    eventually(lambda: {example["label"] for example in standing(deployment)} == {"cavitation"})

    assert 1 <= deployment.model()["open_queries"] <= 3
    trends = [query["trend"] for query in deployment.messages("queries")]
    assert any(trend and trend["signals"]["shake"] for trend in trends)


def test_a_silent_source_has_an_event_until_it_speaks(deployment):
    deployment.configure("silent_after = 2").create_topics()
    send(deployment, "pump-1", range(5), 50)
    deployment.start_worker()
    [opened] = deployment.messages("events", 1)
    assert (opened["type"], parse_time(opened["since"])) == ("silent", START + 4)
    send(deployment, "pump-1", range(5, 6), 50)
    closed = deployment.messages("events", 2)[1]
    assert (closed["id"], closed["kind"]) == (opened["id"], "closed")

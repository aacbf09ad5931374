"""Readings without keys give the events that keyed ones give: two workers, six partitions."""

import json
import random
import time

from confluent_kafka.admin import NewTopic

from siameseduo.kafka.cluster import clients
from siameseduo.times import format_time
from tests.brokers.deployment import admin_for, eventually
from tests.checks.usual.sources import HOUR
from tests.integration.traffic import repeating
from tests.messages.telemetry import otlp
from tests.monitor.test_anomalies import FAULT, host

FORMATS, KEYS, HOSTS = ("json", "prometheus"), ("keyed", "unkeyed"), 6
SETTINGS = """
detect = true
budget = 0
predictions = "none"
session_timeout = 30
[models.{name}-prometheus-keyed]
align = 300
[models.{name}-prometheus-unkeyed]
align = 300
[input]
pattern = "{name}-.*"
model = "@topic"
[input.by_topic."*-prometheus-*"]
format = "prometheus"
"""


def fleet(prefix):
    hosts = (host(f"{prefix}-{n}", FAULT + n * HOUR, seed=n) for n in range(HOSTS))
    return sorted((reading for own in hosts for reading in own), key=lambda reading: reading[1])


def messages(format, source, time, row):
    if format == "json":
        return [{"source": source, "timestamp": format_time(time)} | row]
    about = {"labels": {"instance": source}, "timestamp": format_time(time)}
    return [{"name": name, "value": str(value)} | about for name, value in row.items()]


def send(deployment, readings, dice):
    """To all four topics. Without a key, each record goes to a partition of its own drawing."""
    for format in FORMATS:
        pairs = [(each[0], message) for each in readings for message in messages(format, *each)]
        deployment.send_pairs(f"{deployment.name}-{format}-keyed", pairs)
        for _, message in pairs:
            value, partition = json.dumps(message), dice.randrange(6)
            deployment.producer.produce(
                f"{deployment.name}-{format}-unkeyed", value, None, partition
            )
    assert deployment.producer.flush(60) == 0


def assert_same_events(deployment, prefix):
    def events_of(model):
        own = (e for e in deployment.messages("events") if e["model"] == model)
        found = [e for e in own if e["source"].startswith(prefix)]
        facts = "source", "kind", "type", "since", "timestamp", "reason", "signals"
        return sorted(([e[fact] for fact in facts] for e in found), key=lambda e: e[:2])

    def has_recovered(model):
        return len({source for source, kind, *_ in events_of(model) if kind == "closed"}) == HOSTS

    for format in FORMATS:
        keyed, unkeyed = (f"{deployment.name}-{format}-{keys}" for keys in KEYS)
        eventually(lambda pair=(keyed, unkeyed): all(map(has_recovered, pair)))
        assert events_of(unkeyed) == events_of(keyed)
        counts = deployment.model(unkeyed)["counts"]
        assert (counts["late"], counts["repeated"]) == (0, 0)


def test_unkeyed_json_and_prometheus_give_the_keyed_events_as_a_backlog_and_live(deployment):
    names = [f"{deployment.name}-{format}-{keys}" for format in FORMATS for keys in KEYS]
    admin, dice = admin_for(deployment.broker), random.Random(0)
    for made in admin.create_topics([NewTopic(name, 6) for name in names]).values():
        made.result()
    deployment.configure(SETTINGS.format(name=deployment.name)).create_topics()

    send(deployment, backlog := fleet("backlog"), dice)
    workers = [deployment.start_worker() for _ in range(2)]
    assert_same_events(deployment, "backlog")
    assert "are not keyed by their source" in deployment.run("check").stdout

    for worker in workers:
        worker.ready()
    live = fleet("live")
    for start in range(0, len(live), 50):
        send(deployment, live[start : start + 50], dice)
        time.sleep(0.05)
    assert_same_events(deployment, "live")

    for worker in workers:  # the scoring is shared, as that of a keyed topic is
        assert worker.metric(f'readings_total{{model="{names[1]}"}}') > 0
    unkeyed = (1 + len(live[0][2])) * len(backlog + live)
    eventually(lambda: sum(w.metric("repartitioned_records_total") for w in workers) == unkeyed)
    eventually(lambda: all(w.metric('lag_records{topic="readings"}') == 0 for w in workers))
    assert deployment.dead_letters() == []


def test_the_collector_s_largest_batch_is_copied_and_scored(deployment):
    """It has no key and many hosts, and more points than any other format's message."""
    now, batch, number = int(time.time()), b"", 0
    signals = {f"s{n}": 1 for n in range(100)}
    while len(batch) < 995_000:  # messages of Protobuf that are joined are one
        [(_, message)] = otlp(f"host-{number % 50}", now - 3600 + 60 * (number // 50), signals)
        batch, number = batch + message, number + 1
    assert len(batch) <= 1_000_000 and 100 * number > 20_000
    deployment.configure('align = 30\n[input]\nformat = "otlp"').create_topics()
    deployment.producer = clients.producer(deployment.settings, {"message.max.bytes": 1 << 20})
    deployment.send("readings", [batch])
    deployment.start_worker()
    assert deployment.model(readings=number)["readings"] == number
    assert deployment.dead_letters() == []


def test_a_source_that_two_workers_had_goes_to_one_and_is_not_called_silent(deployment):
    """As a release that did not repartition leaves a topic without keys."""

    def start_two():
        workers = [deployment.start_worker() for _ in range(2)]
        eventually(lambda: all("assigned 4 partitions" in worker.log for worker in workers))
        return [worker.ready() for worker in workers]

    def speak(*sources):
        deployment.send("readings", [{"source": source, "heat": 0} for source in sources])

    deployment.configure("partitions = 2\nsilent_after = 600\nsession_timeout = 30").create_topics()
    workers = start_two()
    for number in range(6):
        deployment.send("readings", [{"heat": number}], "pump", partition=number % 2)
        deployment.messages("predictions", number + 1)
    for worker in workers:
        worker.process.terminate()
    assert [worker.process.wait(60) for worker in workers] == [0, 0]

    deployment.configure("partitions = 2\nsilent_after = 10\nsession_timeout = 30")
    with repeating(lambda: speak("pump"), every=0.5):
        start_two()
        speak("stops")
        events = deployment.messages("events", 1)
    assert [(event["source"], event["type"]) for event in events] == [("stops", "silent")]

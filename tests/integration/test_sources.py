"""Sources and events on real Kafka, held to what a learner gives for the same readings."""

import json
import re
import signal
import time

import pytest
from confluent_kafka.admin import NewPartitions, NewTopic
from sklearn.naive_bayes import GaussianNB

from siameseduo.kafka.cluster import clients
from siameseduo.kafka.cluster.topics import create_topics
from siameseduo.times import format_time
from tests.brokers.deployment import admin_for, eventually
from tests.integration.traffic import repeating
from tests.monitor.pumps import EXAMPLES, METHOD, START, observe, readings, taught

OWN = "tests.integration.test_sources:"
WINDOW = {"size": 10, "summaries": ["mean"]}
WINDOWED = 'window = { size = 10, summaries = ["mean"] }'


class Slow(GaussianNB):
    def partial_fit(self, rows, labels, classes=None):
        time.sleep(8 * (abs(rows) > 100).any())
        return super().partial_fit(rows, labels, classes)


class SlowToScore(GaussianNB):
    def predict_proba(self, rows):
        time.sleep(0.3)
        return super().predict_proba(rows)


class Touchy(GaussianNB):
    def predict_proba(self, rows):
        if (rows == 13).any():
            raise ArithmeticError("unlucky")
        return super().predict_proba(rows)


def prepare(deployment, toml="", method=METHOD):
    """A taught model and no worker, so that all readings are scored by the same weights."""
    deployment.configure(f'method = "{method}"\nnormal = ["."]\n{toml}').create_topics()
    learner = taught(**{"window": WINDOW} if WINDOWED in toml else {}, method=method)
    learner.save(deployment.folder / "taught")
    assert deployment.run("model", "import", deployment.folder / "taught").returncode == 0


def send(deployment, readings, stamp=0, topic=None):
    """With a new producer, which knows of new partitions."""
    producer = clients.producer(deployment.settings)
    for source, at, row in readings:
        value = json.dumps({"timestamp": format_time(at), "features": row})
        producer.produce(topic or deployment.topics.readings, value, source, timestamp=stamp)
    assert producer.flush(60) == 0


def fleet(text, first=0, count=12):
    each = (
        readings(text[pump : pump + len(text) - count], first, f"pump-{pump}")
        for pump in range(count)
    )
    return sorted((reading for own in each for reading in own), key=lambda reading: reading[1])


def assert_events(deployment, expected):
    def by_source(messages):
        """An import gives another version, and the first event to arrive names its problem."""
        same = {"model_version": 0, "problem": None}
        return sorted((m | same for m in messages), key=lambda m: m["source"])

    assert expected
    found = deployment.messages("events", len(expected))
    assert by_source(found) == by_source(event.message() for event in expected)


def remake(deployment, role):
    admin, name = admin_for(deployment.broker), getattr(deployment.topics, role)
    admin.delete_topics([name])[name].result()
    eventually(lambda: name not in admin.list_topics(timeout=10).topics)
    create_topics(admin, deployment.settings)


def speaking(deployment, sources, every):
    pairs = [(source, {"heat": 0}) for source in sources]
    return repeating(lambda: deployment.send_pairs("readings", pairs), every)


def metric(worker, series):
    lines = worker.get("/metrics")[1].splitlines()
    return next((float(line.split()[-1]) for line in lines if line.startswith(series)), None)


def test_a_stop_a_kill_and_a_second_worker_change_no_event(deployment):
    settings = {"window": WINDOW, "silent_after": 600, "baseline": None}
    prepare(deployment, f"{WINDOWED}\nsilent_after = 600\nsession_timeout = 6")
    sent = fleet(("." * 100 + "a" * 150) * 3 + "." * 100)
    parts = [sent[start : start + 2005] for start in range(0, len(sent), 2005)]
    worker, rows = deployment.start_worker(), 0
    for number, part in enumerate(parts):
        send(deployment, part + part[-300:])
        rows += len(part) // 10
        deployment.messages("predictions", rows - 12)
        if number == 0:
            assert worker.stop() == 0
        elif number == 1:
            worker.kill()
        if number < 3:
            worker = deployment.start_worker().ready()
    assert_events(deployment, observe(taught(**settings), sent))
    counts = eventually(lambda: (c := deployment.model()["counts"])["repeated"] >= 12 and c)
    assert counts["late"] >= 250
    assert eventually(
        lambda: metric(worker, 'siameseduo_irregular_total{model="default",what="late"}')
    )


@pytest.mark.parametrize("workers", [1, 2])
def test_partitions_added_in_a_backlog_change_no_event(deployment, workers):
    admin, topic = admin_for(deployment.broker), f"{deployment.name}-plant"
    prepare(deployment, f'session_timeout = 30\nsilent_after = 600\n[input]\npattern = "{topic}"')
    running = [deployment.start_worker() for _ in range(workers)]
    eventually(lambda: deployment.model()["workers"] == workers)
    for worker in running:
        worker.ready().process.send_signal(signal.SIGSTOP)  # so that all of it is backlog
    sent = fleet(("." * 100 + "a" * 150) * 8 + "." * 100, count=20)
    admin.create_topics([NewTopic(topic, 2)])[topic].result()
    send(deployment, sent[: len(sent) // 2], topic=topic)
    admin.create_partitions([NewPartitions(topic, 5)])[topic].result()
    eventually(lambda: len(clients.partition_numbers(admin, topic)) == 5)
    send(deployment, sent[len(sent) // 2 :], topic=topic)
    for worker in running:
        worker.process.send_signal(signal.SIGCONT)
    assert_events(deployment, observe(taught(), sent))


@pytest.mark.parametrize("meanwhile", ["stopped", "running", "paused", "sees them empty"])
def test_topics_made_anew_with_yesterdays_records_are_scored_and_learned(deployment, meanwhile):
    def labels(prefix, **options):
        made = [{"id": f"{prefix}{n}", "features": {"heat": 0}, "label": "."} for n in range(30)]
        deployment.send("labels", made, b"one partition", **options)

    prepare(deployment, "budget = 0.1\ndetect = false")
    worker, yesterday = deployment.start_worker(), int(time.time() - 86_400) * 1000
    send(deployment, readings("." * 600, 86_400))
    labels("first")
    before = deployment.model(readings=600, labels=len(EXAMPLES) + 30)
    if meanwhile == "stopped":
        assert worker.stop() == 0
    elif meanwhile == "paused":  # so the new topic is longer than the old before it looks
        worker.process.send_signal(signal.SIGSTOP)
        time.sleep(1)
    for role in ("readings", "labels"):
        remake(deployment, role)
    if meanwhile == "sees them empty":
        eventually(lambda: re.search(r"readings(:\d+ ends before| was made anew)", worker.log))
    send(deployment, readings("." * 200 + "a" * 100 + "." * 700), yesterday)
    labels("second", timestamp=yesterday)
    if meanwhile == "stopped":
        worker = deployment.start_worker()
    worker.process.send_signal(signal.SIGCONT)
    eventually(lambda: meanwhile == "stopped" or "readings was made anew" in worker.log)
    deployment.model(readings=1600, labels=len(EXAMPLES) + 60)
    events, after = deployment.messages("events", 2), deployment.model()
    assert (after["readings"], after["queries"] > before["queries"]) == (1600, True)
    assert len(deployment.messages("predictions", 1600)) == 1600
    assert [(e["kind"], e["since"]) for e in events] == [
        (kind, format_time(START + 200)) for kind in ("opened", "closed")
    ]
    assert deployment.dead_letters() == []


def test_slow_training_and_a_restart_silence_only_the_source_that_stopped(deployment):
    def speak(seconds, sources):
        for _ in range(4 * seconds):
            for source in sources:
                deployment.send("readings", [{"heat": 0}], source)
            time.sleep(0.25)
        return True

    prepare(deployment, f"{WINDOWED}\nsilent_after = 5", f"{OWN}Slow")
    worker = deployment.start_worker().ready()
    deployment.send("labels", [{"features": {"heat:mean": 999}, "label": "a"}])
    speak(9, ["stays", "stops"])
    worker.process.terminate()
    worker = deployment.start_worker()
    eventually(lambda: speak(1, ["stays"]) and deployment.messages("events"))
    speak(2, ["stays"])
    assert [(e["source"], e["type"]) for e in deployment.messages("events")] == [
        ("stops", "silent")
    ]


def test_a_source_falls_silent_on_a_topic_that_never_pauses(deployment):
    prepare(deployment, "silent_after = 5", f"{OWN}SlowToScore")
    deployment.start_worker().ready()
    with speaking(deployment, [f"busy-{number}" for number in range(20)], every=0.01):
        deployment.send("readings", [{"heat": 0}], "stops")
        events = deployment.messages("events", 1)
    assert [(event["source"], event["type"]) for event in events] == [("stops", "silent")]


def test_a_worker_that_was_paused_silences_nobody(deployment):
    prepare(deployment, "silent_after = 4\nsession_timeout = 30")
    worker = deployment.start_worker().ready()
    with speaking(deployment, ["pump"], every=0.5):
        for _ in range(3):
            deployment.messages("predictions", len(deployment.records("readings")) + 2)
            time.sleep(0.15)  # so that the answer left unread is an empty one
            worker.process.send_signal(signal.SIGSTOP)
            time.sleep(5)
            worker.process.send_signal(signal.SIGCONT)
        deployment.send("readings", [{"heat": 0}], "stops")
        events = deployment.messages("events", 1)
    assert [(event["source"], event["type"]) for event in events] == [("stops", "silent")]


def test_only_the_reading_that_makes_scoring_raise_is_a_dead_letter(deployment):
    prepare(deployment, method=f"{OWN}Touchy")
    sent = readings("a" * 200)
    sent[50][2]["heat"] = 13
    send(deployment, sent)
    deployment.start_worker()
    assert len(deployment.messages("predictions", 199)) == 199
    [(value, cause)] = deployment.dead_letters(1)
    assert (json.loads(value)["features"], "unlucky" in cause) == ({"heat": 13}, True)
    assert deployment.messages("events", 1)[0]["timestamp"] == format_time(START + 60)


def test_an_added_feature_gets_a_baseline_on_a_source_that_has_one(deployment):
    deployment.configure('method = "actiq"\nbaseline = 5\nbudget = 1').create_topics()
    deployment.start_worker()
    send(deployment, readings("." * 20))
    deployment.send("labels", [{"features": {"heat": 0}, "label": "."}])
    send(deployment, [("pump", START + 20, {"heat": 0, "load": 70})])
    version = deployment.model(readings=21, labels=1)["version"]
    assert deployment.run("model", "rebuild", "default", "--add-feature", "load").returncode == 0
    seconds = iter(range(21, 10_000))

    def asked_with_load():
        send(deployment, [("pump", START + next(seconds), {"heat": 0, "load": 70})])
        return [q for q in deployment.messages("queries") if q["features"].get("load") == 0]

    assert eventually(asked_with_load) and deployment.model()["version"] > version


def test_blindness_shows_in_check_show_the_console_and_a_metric(deployment):
    def causes():
        return [each["cause"] for each in deployment.model()["blind"]]

    prepare(deployment)
    first = deployment.start_worker().ready()
    eventually(lambda: deployment.model()["workers"] == 1)
    assert causes() == []
    deployment.configure('normal = ["nromal"]\nmethod = "adaptive"')
    second = deployment.start_worker()
    eventually(lambda: "workers_differ" in causes())
    assert "the workers differ in normal" in deployment.run("model", "show", "default").stdout
    assert "do not name" in deployment.run("check").stdout
    assert first.stop() == 0
    eventually(lambda: causes() == ["cannot_open", "no_normal_class"])
    series = 'siameseduo_blind{cause="no_normal_class",model="default"}'
    eventually(lambda: metric(second, series) == 1)
    assert "nromal" in second.get("/api/model?model=default")[1]

    deployment.configure(f'method = "{OWN}Touchy"')
    refused = deployment.run("model", "rebuild", "default")
    assert (refused.returncode, "restart the workers" in refused.stderr) == (2, True)


def test_an_overhaul_closes_the_event_and_a_misspelt_source_is_refused(deployment):
    prepare(deployment)
    deployment.start_worker()
    send(deployment, readings("a" * 100, source="pump-7"))
    deployment.messages("events", 1)
    misspelt = deployment.run("model", "overhaul", "default", "pmup-7")
    assert (misspelt.returncode, "did you mean 'pump-7'" in misspelt.stderr) == (2, True)
    assert deployment.run("model", "overhaul", "default", "pump-7").returncode == 0
    assert deployment.messages("events", 2)[1]["reason"] == "overhaul"


def test_a_lost_state_is_said_and_rebuilt_from_the_examples(deployment):
    prepare(deployment)
    worker = deployment.start_worker().ready()
    remake(deployment, "state")
    assert worker.process.wait(60) != 0
    worker = deployment.start_worker().ready()
    assert "has examples and no state" in worker.log
    assert "model rebuild" in deployment.run("check").stdout
    series = 'siameseduo_blind{cause="lost_state",model="default"}'
    eventually(lambda: metric(worker, series) == 1)
    assert deployment.run("model", "rebuild", "default").returncode == 0
    assert (deployment.model()["classes"], deployment.model()["blind"]) == ([".", "a", "b"], [])


def test_a_rebuild_lists_and_leaves_the_examples_from_before_baselines(deployment):
    prepare(deployment)
    deployment.configure(f'method = "{METHOD}"\nbaseline = 5')
    assert deployment.run("model", "reset", "default").returncode == 0
    rebuilt = deployment.run("model", "rebuild", "default")
    assert (rebuilt.stdout + rebuilt.stderr).count("its features are raw") == len(EXAMPLES)
    assert deployment.model()["classes"] == []

"""`detect` on real Kafka, held to what a learner gives for the same readings."""

import json

import pandas as pd

from siameseduo import ActiveLearner
from siameseduo.times import format_time, parse_time
from tests.brokers.deployment import Deployment, eventually
from tests.checks.usual.sources import DAY, HOUR, MONDAY
from tests.cli.commands import json_of, output_of
from tests.integration.test_sources import assert_events, send
from tests.monitor.pumps import observe
from tests.monitor.test_anomalies import FAULT, detecting, host, until


def fleet():
    hosts = [host(f"db-{number}", FAULT + number * HOUR, seed=number) for number in range(6)]
    return sorted((each for own in hosts for each in own), key=lambda each: each[1])


def test_no_source_warms_up_twice_through_a_stop_a_kill_and_a_second_worker(deployment):
    deployment.configure("detect = true\nsession_timeout = 6").create_topics()
    sent, worker = fleet(), deployment.start_worker()
    cuts = [0, *(int(6 * time / 600) for time in (2 * HOUR, 2 * DAY, FAULT + 2 * HOUR)), len(sent)]

    def play(part):
        send(deployment, sent[cuts[part] : cuts[part + 1]])
        deployment.model(readings=cuts[part + 1])

    play(0)
    eventually(lambda: worker.metric('warming_sources{model="default"}') == 6)
    shown = json.loads(deployment.run("model", "show", "default", "--json").stdout)
    assert shown["warming_up"]["until"]["db-0"] == format_time(MONDAY + 3 * HOUR)
    assert worker.stop() == 0
    worker = deployment.start_worker()
    play(1)
    eventually(lambda: worker.metric('warming_sources{model="default"}') == 0)
    worker.kill()
    deployment.start_worker()
    play(2)
    deployment.start_worker().ready()
    play(3)
    assert_events(deployment, observe(detecting(), sent))


def test_a_history_with_no_labels_warms_a_source_up(deployment, tmp_path):
    past, live = until(host(), FAULT - HOUR)
    rows = [{"time": format_time(time), "source": source} | row for source, time, row in past]
    pd.DataFrame(rows).to_csv(history := tmp_path / "history.csv", index=False)
    deployment.create_topics().start_worker("--detect").ready()
    eventually(lambda: deployment.run("teach", history).returncode == 0)
    send(deployment, live)
    assert_events(deployment, observe(detecting(), past + live))
    eventually(
        lambda: json.loads(deployment.run("teach", history, "--json").stdout)["already_warm"]
    )


def test_a_backup_starts_warm_on_another_cluster_and_in_a_learner(deployment, tmp_path):
    sent, backup, saved = fleet(), tmp_path / "backup", tmp_path / "saved"
    past, live = until(sent, 6 * (FAULT - HOUR))
    worker = deployment.configure("detect = true").create_topics().start_worker()
    send(deployment, past)
    deployment.model(readings=len(past))
    assert worker.stop() == 0
    json_of("model", "export", "default", "--output", backup, "--config", deployment.config)

    def opened(events):
        return sorted((each.source, each.timestamp) for each in events if each.kind == "opened")

    observe(whole := ActiveLearner(detect=True), past)
    whole.ignore("db-0", "memory")
    whole.save(saved)
    expected = opened(observe(detecting(), sent))
    assert len(expected) == 6
    assert opened(observe(ActiveLearner.load(backup), live)) == expected

    with Deployment(deployment.broker, tmp_path, "detect = true\npartitions = 3") as other:
        other.create_topics()
        for name, file in (("default", backup), ("saved", saved)):
            said = json_of("model", "import", file, "--model", name, "--config", other.config)
            assert (said["warm"], said["warming_up"]) == (6, [])
        other.start_worker()
        for name in ("default", "saved"):
            for source in {source for source, *_ in live}:
                own = [{"model": name, "timestamp": t} | row for s, t, row in live if s == source]
                other.send("readings", own, key=source)
        events = other.messages("events", 2 * (6 + 5))
    for name, wanted in (("default", expected), ("saved", expected[1:])):
        own = (each for each in events if (each["model"], each["kind"]) == (name, "opened"))
        assert sorted((each["source"], parse_time(each["timestamp"])) for each in own) == wanted


def test_import_needs_no_topics_and_says_when_a_file_leaves_the_model_blind(deployment, tmp_path):
    observe(young := ActiveLearner(detect=True), host()[:3])
    young.save(file := tmp_path / "young")
    assert "blind for now" in output_of("model", "import", file, "--config", deployment.config)

"""`detect` on real Kafka, held to what a learner gives for the same readings."""

import json

import pandas as pd

from siameseduo.times import format_time
from tests.brokers.deployment import eventually
from tests.checks.usual.sources import DAY, HOUR, MONDAY
from tests.integration.test_sources import assert_events, send
from tests.monitor.pumps import observe
from tests.monitor.test_anomalies import FAULT, detecting, host, until


def fleet():
    hosts = [host(f"db-{number}", FAULT + number * HOUR, seed=number) for number in range(6)]
    return sorted((each for own in hosts for each in own), key=lambda each: each[1])


def test_no_source_warms_up_twice_through_a_stop_a_kill_and_a_second_worker(deployment):
    deployment.configure("detect = true\nsession_timeout = 6").create_topics()
    sent, worker = fleet(), deployment.start_worker()
    cuts = [0, *(int(6 * time / 600) for time in (6 * HOUR, 2 * DAY, FAULT + 2 * HOUR)), len(sent)]

    def play(part):
        send(deployment, sent[cuts[part] : cuts[part + 1]])
        deployment.model(readings=cuts[part + 1])

    play(0)
    eventually(lambda: worker.metric('warming_sources{model="default"}') == 6)
    shown = json.loads(deployment.run("model", "show", "default", "--json").stdout)
    assert shown["warming_up"]["until"]["db-0"] == format_time(MONDAY + DAY)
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

"""A backtest beside real workers."""

import shlex
from pathlib import Path

from siameseduo.times import DAY
from tests.brokers.deployment import eventually
from tests.replay.hosts import FAULT, START, hosts, openings, with_text_times


def send(deployment, table):
    rows = with_text_times(table.sort_values("time", kind="stable")).to_dict("records")
    deployment.send_pairs("readings", ((row["host"], row) for row in rows))


def test_a_topic_gives_the_same_events_as_a_worker_does(command, deployment):
    deployment.configure('[input]\nsource = "host"\ntime = "time"').create_topics()
    send(deployment, hosts(7, (FAULT, FAULT + 2.3 * DAY)))
    expected = command("backtest", "--config", deployment.config, "--json").json["events"]
    assert len(expected) == 2
    deployment.start_worker()
    assert [e for e in deployment.messages("events", 4) if e["kind"] == "opened"] == expected


def test_a_worker_started_from_what_was_saved_raises_a_fault_at_once(command, deployment):
    fault = START + 5 * DAY + 600
    table = hosts(5.1, [fault])
    deployment.create_topics()
    send(deployment, table[table["time"] < START + 5 * DAY])
    where = "--broker", deployment.broker, "--name", deployment.name
    found = command("backtest", deployment.topics.readings, *where, "--save", "kept", "--json").json
    assert found["events"] == []
    importing, working = (shlex.split(line)[1:] for line in found["next"])
    assert command(*importing).code == 0

    # Only what comes from now on is read, so all that the worker knows was saved.
    deployment.config = Path(working[-1]).resolve()
    deployment.start_worker(*working[1:-2]).ready()
    send(deployment, table[table["time"] >= START + 5 * DAY])
    opened = eventually(lambda: deployment.messages("events"))[:1]
    assert openings(opened) == [("db", "anomaly", "memory", START + 5 * DAY)]
    assert deployment.model()["readings"] < 100

"""A backtest beside real workers."""

import json
import shlex
from collections import defaultdict
from operator import itemgetter
from pathlib import Path

import pytest

from siameseduo.kafka.cluster.clients import connect
from siameseduo.kafka.state.stored import stored_schemas
from siameseduo.times import DAY
from tests.brokers.deployment import eventually
from tests.replay.hosts import FAULT, START, hosts, openings, with_text_times


def send(deployment, table):
    rows = with_text_times(table.sort_values("time", kind="stable")).to_dict("records")
    deployment.send_pairs("readings", ((row["host"], row) for row in rows))


def by_problem(events):
    """Without the problems' ids, each of which is from whichever event the model heard of first."""
    problems = defaultdict(list)
    for event in sorted(events, key=itemgetter("id")):
        problems[event["problem"]].append(event | {"problem": None})
    return list(problems.values())


def test_a_topic_gives_the_same_events_as_a_worker_does(command, deployment):
    deployment.configure('[input]\nsource = "host"\ntime = "time"').create_topics()
    send(deployment, hosts(7, (FAULT, FAULT + 2.3 * DAY)))
    send(deployment, hosts(7, names=["cache"]))
    expected = command("backtest", "--config", deployment.config, "--json").json["events"]
    assert (len(expected), len({event["problem"] for event in expected})) == (3, 2)
    deployment.start_worker()
    opened = [event for event in deployment.messages("events", 6) if event["kind"] == "opened"]
    assert by_problem(opened) == by_problem(expected)


@pytest.mark.parametrize("is_topic", [True, False])
def test_teach_takes_a_topic_or_a_file_of_its_messages(command, deployment, is_topic):
    rows = with_text_times(hosts(2)).to_dict("records")
    messages = [{"host": row.pop("host"), "at": row.pop("time"), "data": row} for row in rows]
    layout = '[input]\nsource = "host"\ntime = "at"\nfeatures = "data"'
    deployment.configure(layout).create_topics().send("readings", [*messages, {}])
    Path("past.jsonl").write_text("\n".join(map(json.dumps, [*messages, {}])))
    target = deployment.topics.readings if is_topic else "past.jsonl"
    flags = target, "--config", deployment.config, "--json"
    assert "for the model 'default'" in str(command("teach", *flags, "--model", "typo").refusal)
    found = command("teach", *flags).json
    assert (found["warmed"], list(found["left_out"].values())) == (2, [1])
    assert stored_schemas(connect(deployment.settings), deployment.settings)["default"].names == (
        "cpu",
        "memory",
    )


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

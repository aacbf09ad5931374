"""The commands that accept an event, announce a change and ignore a signal, against a worker."""

import pytest

from siameseduo.errors import InputError
from tests.brokers.deployment import eventually
from tests.checks.usual.sources import DAY, HOUR
from tests.cli.commands import json_of, output_of
from tests.integration.test_sources import send
from tests.monitor.test_anomalies import FAULT, host, until


def test_each_action_is_logged_and_one_undo_takes_them_all_back(deployment):
    def run(*words):
        return json_of(*words, "--config", deployment.config)

    def told(count):
        return {
            (e["source"], e["reason"]) for e in deployment.messages("events", count)[count - 2 :]
        }

    deployment.create_topics().start_worker()
    hosts = sorted(host("a", length=DAY) + host("b", length=DAY), key=lambda reading: reading[1])
    first, rest = until(hosts, 2 * (FAULT + HOUR))
    send(deployment, first)
    ids = {event["source"]: event["id"] for event in deployment.messages("events", 2)}
    assert "memory is" in output_of("events", "show", ids["a"], "--config", deployment.config)
    with pytest.raises(InputError, match="offers: memory"):
        run("events", "ignore", ids["b"], "memroy")
    run("events", "accept", ids["a"], "--by", "night")
    run("events", "ignore", ids["b"], "memory", "--by", "night")
    assert told(4) == {("a", "accepted"), ("b", "ignored")}
    with pytest.raises(InputError, match="has closed already"):
        run("events", "accept", ids["b"])
    run("sources", "expect-change", "*", "--note", "release 4.2", "--by", "night")
    (change,) = eventually(lambda: run("sources", "list")["changes"])
    assert (change["note"], run("sources", "list")["mutes"]) == ("release 4.2", [])

    undone = run("model", "undo", "default", "--by", "night", "--since", "1h")
    assert [each["kind"] for each in undone["taken_back"]] == ["acceptance", "ignoring", "change"]
    assert run("sources", "list")["changes"] == []
    # Readings that are checked before the worker hears of the undo still count as accepted.
    steps = iter(range(0, len(rest), 2))
    eventually(
        lambda: (
            send(deployment, rest[(at := next(steps)) : at + 2])
            or len(deployment.messages("events")) >= 6
        )
    )
    assert told(6) == {("a", None), ("b", None)}
    assert deployment.dead_letters() == []


def test_a_problem_is_shown_split_merged_and_answered_at_once(deployment):
    def run(*words):
        return json_of(*words, "--config", deployment.config)

    def problems(count):
        return eventually(
            lambda: len(found := run("problems", "list")["problems"]) == count and found
        )

    deployment.create_topics().start_worker()
    send(deployment, [r for name in "abc" for r in until(host(name), FAULT + HOUR)[0]])
    (id,) = {event["problem"] for event in deployment.messages("events", 3)}
    assert "memory up on 3 of 3" in output_of("problems", "show", id, "--config", deployment.config)
    apart = run("problems", "split", id, "c")["id"]
    assert {each["id"]: each["event_count"] for each in problems(2)} == {id: 2, apart: 1}
    run("problems", "merge", id, apart)
    problems(1)
    run("problems", "review", id, "real", "--label", "leak", "--by", "night")
    deployment.model(labels=1)
    (entry,) = run("model", "history", "default", "--by", "night")["entries"]
    assert (entry["subject"], entry["events"], entry["value"]) == (id, 3, "real: leak")
    assert len(run("model", "undo", "default", "--by", "night", "--since", "1h")["taken_back"]) == 1
    assert run("events", "list", "--severity", "all")["events"][0]["review"] is None
    shutdown = "--from", "2025-01-01T00:00:00Z", "--until", "2025-01-03T00:00:00Z"
    run("sources", "mute", "*", *shutdown)
    eventually(lambda: run("model", "history", "default", "--kind", "mute")["entries"])
    assert deployment.dead_letters() == []

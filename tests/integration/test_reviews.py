"""The commands for events and sources, against a worker."""

import time

import pytest

from siameseduo.errors import InputError
from siameseduo.times import format_time
from tests.brokers.deployment import eventually
from tests.checks.usual.sources import DAY, HOUR, MONDAY
from tests.cli.commands import json_of, output_of
from tests.integration.test_sources import prepare, send
from tests.monitor.test_anomalies import FAULT, host, until


def commands(deployment):
    return lambda *words: json_of(*words, "--config", deployment.config)


def test_reviews_name_and_hold_back_outlive_a_rebuild_and_show_in_the_report(deployment, tmp_path):
    def held_back():
        return [e for e in run("events", "list", "--severity", "notice")["events"] if e["held"]]

    run, config = commands(deployment.configure("detect = true")), ("--config", deployment.config)
    worker = deployment.create_topics().start_worker()
    send(deployment, host("db-1") + host("web-1", signal=3))
    ids = {event["source"]: event["id"] for event in deployment.messages("events", 4)}
    run("events", "ack", ids["db-1"], "--by", "day shift")
    run("events", "review", ids["db-1"], "real", "--label", "leak", "--note", "<restart> it")
    run("events", "review", ids["web-1"], "false")
    with pytest.raises(InputError, match="no event 'nope'"):
        run("events", "ack", "nope")
    deployment.model(labels=2)
    deployment.send("labels", [{"label": "normal", "features": host()[0][2]}])
    deployment.model(labels=3)
    worker.kill()
    run("model", "rebuild", "default")

    deployment.start_worker()
    _, again = until(host("web-1", FAULT + DAY, days=5, signal=3, seed=1), 4 * DAY)
    send(deployment, host("db-2", seed=1) + again)
    later = next(e for e in deployment.messages("events", 6) if e["source"] == "db-2")
    assert (later["source"], later["label"], later["like"]) == ("db-2", "leak", ids["db-1"])
    assert later["note"] == "<restart> it"
    (held,) = eventually(held_back)
    assert held["source"] == "web-1"
    assert run("events", "list", "--source", "db-*")["matching"] == 2
    assert run("events", "list", "--since", "7d")["matching"] == 0
    assert "recovered, acknowledged, real" in output_of("events", "list", *config)
    assert "day shift" in output_of("events", "show", ids["db-1"], *config)
    memory = run("events", "show", ids["db-1"])["trend"]["signals"]["memory"]
    assert max(memory[0], memory[-1]) < 60 < max(memory)

    times = [format_time(MONDAY + time) for time in (FAULT - 60, FAULT + HOUR, DAY, DAY + HOUR)]
    orders = "source,from,to,label\ndb-1,{},{},leak\ndb-2,{},{},leak\n".format(*times)
    (tmp_path / "orders.csv").write_text(orders)
    files = "--ranges", tmp_path / "orders.csv", "--output", tmp_path / "report.html"
    report = run("report", "--since", format_time(MONDAY), *files)
    counts = ("events", "real", "false", "unreviewed", "held_back", "acknowledged", "missed")
    assert [report[name] for name in counts] == [3, 1, 1, 1, 1, 1, 1]
    assert report["detection_seconds"] == 60
    assert "&lt;restart&gt; it" in (tmp_path / "report.html").read_text()


def test_a_mute_closes_and_delays_silence_and_a_retired_source_stays_quiet(deployment):
    def states():
        return {each["name"]: each["state"] for each in run("sources", "list")["sources"]}

    def reasons(count, source):
        return [e["reason"] for e in deployment.messages("events", count) if e["source"] == source]

    prepare(deployment, "silent_after = 3")
    run = commands(deployment)
    deployment.start_worker().ready()
    send(deployment, [(name, time.time(), {"heat": 0}) for name in ("pump-1", "fan-1")])
    eventually(lambda: states() == {"pump-1": "silent", "fan-1": "silent"})
    with pytest.raises(InputError, match="did you mean 'pump-1'"):
        run("sources", "mute", "pmup-1", "--until", "1h")
    with pytest.raises(InputError, match="neither a duration"):
        run("sources", "mute", "pump-1", "--until", "tomorrow")
    assert run("sources", "mute", "pump-*", "--until", "1h")["matching"] == 1
    assert reasons(3, "pump-1") == [None, "muted"]
    run("sources", "retire", "fan-1")
    assert reasons(4, "fan-1") == [None, "retired"]
    # By the time that a later source is silent, either of those would have been so again.
    send(deployment, [("witness", time.time(), {"heat": 0})])
    assert reasons(5, "witness") == [None]
    assert (states(), len(deployment.messages("events"))) == (
        {"pump-1": "muted", "witness": "silent"},
        5,
    )
    run("sources", "unmute", "pump-*", "--by", "night shift")
    assert reasons(6, "pump-1") == [None, "muted", None]
    assert deployment.messages("labels")[-1]["labelled_by"] == "night shift"
    assert len({event["id"] for event in deployment.messages("events")}) == 4

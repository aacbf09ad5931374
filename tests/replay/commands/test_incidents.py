import base64
import re

import pandas as pd
import pytest

from siameseduo.times import DAY, format_time
from tests.brokers.deployment import eventually
from tests.replay.hosts import FAULT, HOUR, START, hosts, with_text_times

MARKUP = "<b>$db$"
SCORES = ("incidents", "caught", "repeated_events", "false_alarms", "blamed_share")


def span(start):
    return f"{format_time(start)},{format_time(start + HOUR)}"


@pytest.fixture
def files(tmp_path):
    """One incident shows, one does not, and one fault is not listed."""
    both = hosts(names=[MARKUP]), hosts(faults=[FAULT - 1.5 * DAY], names=["web"])
    history = with_text_times(pd.concat(both)).drop(columns="cpu")
    history.rename(columns={"host": "source"}).to_csv(tmp_path / "history.csv", index=False)
    listed = f"source,from,to,signals\n{MARKUP},{span(FAULT)},memory\nweb,{span(FAULT)},\n"
    (tmp_path / "incidents.csv").write_text(listed)
    return "history.csv", "--incidents", "incidents.csv"


def test_evaluate_judges_and_draws_each_source(command, files, tmp_path):
    result = command("evaluate", *files, "--report", "report.html", "--json").json
    assert [result[name] for name in SCORES] == [2, 1, 0, 1, 1]
    assert (result["f1"], result["detection_seconds"]) == (0.5, 0)
    page = (tmp_path / "report.html").read_text()
    pictures = [base64.b64decode(each).decode() for each in re.findall(r'base64,([^"]+)', page)]
    assert len(pictures) == 3  # the timeline, and each source
    assert "&lt;b&gt;$db$" in pictures[0]
    assert ">memory<" in pictures[1]
    assert MARKUP not in page
    assert "missed" in page


def test_a_column_of_hosts_names_the_sources_though_only_one_had_an_incident(
    command, files, tmp_path, caplog
):
    (tmp_path / "incidents.csv").write_text(f"source,from,to\n{MARKUP},{span(FAULT)}\n")
    history = pd.read_csv(tmp_path / "history.csv").rename(columns={"source": "host"})
    history.to_csv(tmp_path / "history.csv", index=False)
    result = command("evaluate", *files, "--json").json
    assert [result[name] for name in ("sources", "caught", "false_alarms")] == [2, 1, 1]
    assert "'host'" not in caplog.text


def test_an_event_where_scored_is_false_does_not_count(command, files, tmp_path):
    history = pd.read_csv(tmp_path / "history.csv")
    history["scored"] = history["time"] >= format_time(START + 3 * DAY)
    history.to_csv(tmp_path / "history.csv", index=False)
    assert command("evaluate", *files, "--json").json["false_alarms"] == 0


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--ranges", "incidents.csv"], "not both"),
        (["--shuffle"], "--shuffle does not go with"),
        (["--label-noise", 0.1], "--label-noise does not go with"),
        (["--repeats", 2], "--repeats does not go with"),
        (["--report", "incidents.csv"], "already uses that file"),
    ],
)
def test_flags_that_make_no_sense_are_refused(command, files, flags, cause):
    assert cause in command("evaluate", *files, *flags).refusal


def test_a_misspelt_source_is_refused(command, files, tmp_path):
    (tmp_path / "incidents.csv").write_text(f"source,from,to\nwbe,{span(FAULT)}\n")
    assert "no source 'wbe'" in command("evaluate", *files).refusal


def test_reviews_are_given_only_when_asked_for(command, files):
    assert command("evaluate", *files, "--json").json["reviews_given"] == 0
    assert command("evaluate", *files, "--reviews", 10, "--json").json["reviews_given"] >= 2


def test_replay_agrees_with_evaluate_and_needs_workers_that_detect(command, files, deployment):
    live = "replay", *files, "--config", deployment.create_topics().config, "--json"
    worker = deployment.start_worker("--no-detect").ready()
    eventually(lambda: any(b"worker" in record.key for record in deployment.records("state")))
    assert "give it --detect" in command(*live).refusal
    assert worker.stop() == 0
    deployment.start_worker().ready()
    result = eventually(lambda: (run := command(*live)).code == 0 and run.json)
    assert [result[name] for name in SCORES] == [2, 1, 0, 1, 1]
    assert command(*live, "--model", "reviewed", "--reviews", 10).json["reviews_given"] >= 2
    assert deployment.dead_letters() == []


def test_the_fleet_demo_prints_its_events_and_needs_no_label(command):
    result = command("demo", "fleet", "--rate", 1e6, "--json")
    assert result.json["caught"] >= 7
    assert result.json["false_alarms"] <= 2
    assert re.search(r"host-\d\d  anomaly: latency is 1\d\d\.?\d?, expected", result.err)
    assert re.search(r"host-\d\d  silent", result.err)
    assert re.search(r"host-\d\d  missing: temperature", result.err)

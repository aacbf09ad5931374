import base64
import json
import re
from pathlib import Path

import pytest

from siameseduo.times import DAY, format_time
from tests.replay.hosts import FAULT, HOUR, START, hosts, openings, with_text_times

THE_FAULT = [("db", "anomaly", "memory", FAULT)]


@pytest.fixture
def history(command):
    with_text_times(hosts()).to_csv("hosts.csv", index=False)
    return "hosts.csv"


def test_a_table_needs_no_settings_and_its_events_are_as_on_the_topic(command, history):
    found = command("backtest", history, "--json").json
    assert openings(found["events"]) == THE_FAULT
    [event], [problem] = found["events"], found["problems"]
    assert (event["kind"], event["problem"]) == ("opened", problem["id"])
    assert (problem["sources"], problem["events"], problem["warm_up"]) == (
        ["db"],
        [event["id"]],
        False,
    )
    assert [found[name] for name in ("sources", "readings", "left_out")] == [2, 1440, {}]
    assert found["pages_a_day"] == pytest.approx(found["pages"] / 4, rel=0.01)


def test_events_are_printed_by_day_and_night_is_that_of_the_time_zone(command, history):
    printed = command("backtest", history).out
    assert re.search(
        r"Thu 2025-03-13\n  23:\d0  \w+: memory up.* on db \(for .*\n +anomaly: memory is [67]\d",
        printed,
    )
    assert re.search(r"pages from 22:00 to 6:00 +[12]", printed)
    in_tokyo = command("backtest", history, "--timezone", "Asia/Tokyo").out
    assert re.search(r"Fri 2025-03-14\n  08:\d0  \w+: memory up.* on db", in_tokyo)
    assert re.search(r"pages from 22:00 to 6:00 +0", in_tokyo)


def test_hosts_that_fail_together_page_as_one_problem(command):
    table = hosts(faults=(), names=[f"web-{number}" for number in range(6)])
    table.loc[table["time"].between(FAULT, FAULT + 1200), "memory"] += 30
    with_text_times(table).drop(columns="cpu").to_csv("hosts.csv", index=False)
    found = command("backtest", "hosts.csv", "--json").json
    [problem] = found["problems"]
    has_risen = problem["severity"] != found["events"][0]["severity"]  # which pages once more
    assert (len(found["events"]), found["pages"]) == (6, 1 + has_risen)


def test_the_warm_up_is_set_apart(command, history):
    found = command("backtest", history, "--warm-up", "4d12h", "--json").json
    assert ([each["warm_up"] for each in found["problems"]], found["pages"]) == ([True], 0)


def test_only_the_time_asked_for_is_played(command, history):
    span = "--since", format_time(START + DAY), "--until", format_time(START + 3 * DAY - 1)
    found = command("backtest", history, *span, "--json").json
    assert (found["readings"], found["events"]) == (576, [])


def test_the_page_needs_no_other_file_and_keeps_names_as_text(command):
    with_text_times(hosts(names=("<b>db", "web"))).to_csv("hosts.csv", index=False)
    assert command("backtest", "hosts.csv", "--output", "page.html").code == 0
    page = Path("page.html").read_text("utf-8")
    timeline, chart = (base64.b64decode(p).decode() for p in re.findall(r'base64,([^"]+)', page))
    assert ">&lt;b&gt;db<" in timeline
    assert ">memory<" in chart
    assert "<polyline" in chart
    assert "<b>" not in page
    assert not re.search(r'(src|href)="(?!data:|#)', page)


def test_messages_are_put_in_time_order_and_those_that_cannot_be_used_are_counted(command):
    """The export has all of one host and then all of the other, who was never silent."""
    messages = with_text_times(hosts()).to_dict("records")
    messages.insert(700, messages[0] | {"time": "soon"})
    Path("hosts.jsonl").write_text("\n".join(map(json.dumps, messages)))
    found = command("backtest", "hosts.jsonl", "--json").json
    assert openings(found["events"]) == THE_FAULT
    [(cause, count)] = found["left_out"].items()
    assert ("'soon'" in cause, count, found["readings"]) == (True, 1, 1440)


def test_the_source_that_is_in_trouble_at_the_end_ranks_first(command):
    with_text_times(hosts(4, names=("web", "db"))).to_csv("hosts.csv", index=False)
    worst, other = command("backtest", "hosts.csv", "--json").json["health"]
    assert (worst["source"], other["state"]) == ("web", "healthy")
    assert "memory" in worst["reason"]


def test_a_state_is_known_by_its_word(command):
    table = with_text_times(hosts(faults=(), names=["db"]))
    table["pool"] = ["busy" if 48 <= row % 144 < 108 else "calm" for row in table.index]
    table.loc[600:606, "pool"] = "broken"
    table.to_csv("hosts.csv", index=False)
    [event] = command("backtest", "hosts.csv", "--json").json["events"]
    assert (event["signals"][0]["name"], event["signals"][0]["state"]) == ("pool", "broken")


def test_two_spellings_of_one_source_are_pointed_out(command):
    with_text_times(hosts(1, names=("db", "DB.", "web"))).to_csv("hosts.csv", index=False)
    printed = command("backtest", "hosts.csv").out
    assert "'db' and 'DB.' are watched as separate sources" in printed
    assert "ends within the warm-up" in printed


def test_known_incidents_are_caught_missed_or_left_out(command, history):
    spans = {"DB": FAULT - 600, "web": FAULT, "db": START - 9 * DAY, "wbe": FAULT}
    rows = (f"{name},{format_time(at)},{format_time(at + 2 * HOUR)}" for name, at in spans.items())
    Path("known.csv").write_text("source,from,to\n" + "\n".join(rows))
    found = command("backtest", history, "--incidents", "known.csv", "--json").json
    judged, [doubt] = found["judged"], found["unsure"]
    assert [judged[name] for name in ("caught", "missed", "left_out")] == [1, 1, 2]
    assert "['wbe']" in doubt
    assert judged["detection_seconds"] + judged["lead_seconds"] == 2 * HOUR
    assert "missed" in Path("backtest.html").read_text("utf-8")


def test_the_rule_offered_for_a_noisy_signal_quiets_it(command):
    with_text_times(hosts(7, (FAULT, FAULT + 2.3 * DAY))).to_csv("hosts.csv", index=False)
    [noisy] = command("backtest", "hosts.csv", "--json").json["noisiest"]
    assert (noisy["signal"], noisy["events"]) == ("memory", 2)
    Path("quiet.toml").write_text(noisy["rule"])
    assert command("backtest", "hosts.csv", "--config", "quiet.toml", "--json").json["events"] == []


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--prometheus", "http://127.0.0.1:1"], "both --prometheus and --match"),
        (["--output", "hosts.csv"], "already uses that file"),
        (["--save", "."], "new or empty folder"),
        (["--since", "1d"], "there are none in that time"),
        (["--since", "1d", "--until", "2d"], "must come before"),
        (["--margin", "1h"], "need --incidents"),
    ],
)
def test_a_mistake_is_named(command, history, flags, cause):
    assert cause in command("backtest", history, *flags).refusal


def test_readings_with_no_time_or_no_file_are_refused(command):
    rows = hosts(1).drop(columns="time")
    rows.to_csv("hosts.csv", index=False)
    rows.to_json("hosts.jsonl", orient="records", lines=True)
    assert "--time-column" in command("backtest", "hosts.csv").refusal
    assert "--time-column" in command("backtest", "hosts.jsonl").refusal
    assert "No such file" in command("backtest", "hots.csv").refusal


def test_its_json_is_ascii_so_that_no_locale_spoils_it(command):
    with_text_times(hosts(0.1, names=["K\u00fchler"])).to_csv("hosts.csv", index=False)
    done = command("backtest", "hosts.csv", "--json")
    assert done.out.isascii() and done.json["health"][0]["source"] == "K\u00fchler"


def test_a_table_s_sources_are_in_the_column_that_the_settings_name(command):
    with_text_times(hosts(0.1)).rename(columns={"host": "rig"}).to_csv("rigs.csv", index=False)
    Path("plant.toml").write_text('[input]\nsource = "rig"')
    assert command("backtest", "rigs.csv", "--config", "plant.toml", "--json").json["sources"] == 2

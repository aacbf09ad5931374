from pathlib import Path

import pytest

from siameseduo.events.kept import Action, KeptEvent
from siameseduo.messages.outputs import Event
from siameseduo.times import DAY, format_time
from siameseduo_replay.datasets.incidents import Incident
from siameseduo_replay.judge.events import Rules
from siameseduo_replay.reports.period import Period
from tests.replay.hosts import FAULT, HOUR, START, hosts, with_text_times

BEARING = Incident("pump", 10 * DAY, 16 * DAY, label="bearing")


def kept(day, verdict=None, type="anomaly", closed=None):
    event = Event(f"e{day}", "m", "pump", "opened", type, None, day * DAY, day * DAY, [])
    one = KeptEvent(event, day * DAY, closed)
    if verdict:
        one.add(Action(day * DAY, "night shift", verdict))
    return one


def period(events, faults=(BEARING,), first_reading=0):
    found = Period(0, events, [], dropped=0)
    found.compare(faults, {"pump": first_reading}, Rules())
    return found


@pytest.mark.parametrize(("verdict", "missed"), [(None, 0), ("real", 0), ("false", 1)])
def test_an_event_that_was_reviewed_as_false_warns_of_nothing(verdict, missed):
    assert period([kept(11, verdict)]).summary()["missed"] == missed


def test_a_fault_from_before_the_first_reading_or_of_another_source_is_no_miss():
    faults = BEARING, Incident("fan", 20 * DAY, 21 * DAY)
    summary = period([], faults, first_reading=17 * DAY).summary()
    assert [summary[k] for k in ("work_orders", "missed", "work_orders_left_out")] == [0, 0, 2]


def test_a_fault_in_a_work_order_and_on_its_sources_page_counts_once():
    again = Incident("pump", 11 * DAY, 17 * DAY, label="Bearing")
    assert period([kept(12)], [BEARING, again]).summary()["work_orders"] == 1


def test_it_says_how_long_before_the_failure_the_warning_came_in_days(tmp_path):
    found = period([kept(7, type="drift"), kept(15.5)])
    rows = dict(found.rows())
    assert rows["median warning before the failure"] == "9d"
    assert rows["median time to detect them"] == "5d12h"
    found.write(tmp_path / "report.html", "plant")
    assert "<td>9d</td>" in (tmp_path / "report.html").read_text()


def test_the_command_knows_first_readings_and_incidents_named_on_a_page(command, deployment):
    table = with_text_times(hosts(names=["db"]).drop(columns="cpu"))
    readings = table.rename(columns={"time": "timestamp", "host": "source"}).to_dict("records")
    deployment.create_topics().send("readings", readings, key="db")
    deployment.start_worker()
    deployment.messages("events", 1)
    span = {"source": "db", "from": format_time(FAULT), "to": format_time(FAULT + HOUR)}
    deployment.send("labels", [span | {"label": "leak"}])
    deployment.model(labels=1)
    early = f"{format_time(START - 2 * DAY)},{format_time(START - DAY)}"
    Path("orders.csv").write_text(f"source,from,to,label\ndb,{early},leak\n")
    flags = "--since", format_time(START - 9 * DAY), "--ranges", "orders.csv", "--json"
    report = command("report", *flags, "--config", deployment.config).json
    assert [report[name] for name in ("work_orders", "missed", "work_orders_left_out")] == [1, 0, 1]
    assert report["lead_seconds"] + report["detection_seconds"] == HOUR

"""The first page, the fleet and a source's page, with one untidy fleet."""

import re
import time

import numpy as np
import pytest
from playwright.sync_api import expect

from siameseduo import ActiveLearner
from siameseduo.console.api import readings
from siameseduo.kafka.cluster.clients import connect
from siameseduo.kafka.readings.ranges import Wanted
from siameseduo.times import format_time
from tests.brokers.deployment import eventually
from tests.checks.usual.sources import DAY, HOUR
from tests.console.hosts import events, heard, send
from tests.console.person import (
    PHONE,
    address,
    drag,
    lane_names,
    rows_of,
    settled,
    suits_everyone,
)
from tests.console.site import running_site

MODELS = """
[models.new]
normal = []
[[models.plant.rules]]
signals = ["volts"]
below = 100
severity = "critical"
[[models.plant.rules]]
signals = ["tempreature"]
above = 80
[[models.many.rules]]
signals = ["load"]
above = 90
"""
NOW = time.time()
RACK = "rack[1]/psu"


def database(number, hours_ago, noise):
    """The third one's disk is filling, as it has since its first day."""
    disk = 80 - hours_ago / 8 if number == 3 else 40 + noise / 10
    return {"disk_used_percent": disk, "queries": 900 + 10 * noise}


def rack(step, hours_ago, noise):
    """Ten names have `temp` in them, and the signal in trouble is the last by name."""
    return {f"a_temp_{n}": 40 + noise[n] for n in range(9)} | {
        "temp": 35 + noise[9],
        "fan": "high" if step % 12 < 6 else "low",
        "pressure": 101_325 + noise[10],
        "energy_total": 4e12 + 1800 * step + noise[11],
        "volts": 50 if hours_ago < 1 else 230 + noise[12],
    }


@pytest.fixture(scope="module")
def site(kafka, tmp_path_factory):
    with running_site(kafka, tmp_path_factory.mktemp("fleet"), toml=MODELS) as site:
        rng = np.random.default_rng(0)
        fleet = [
            (f"db-{number}", NOW - HOUR * ago, database(number, ago, rng.normal()))
            for number in (1, 2, 3, 10)
            for ago in range(24 * 17, -1, -1)
        ]
        fleet += [
            (RACK, NOW - HOUR * ago, rack(step, ago, rng.normal(size=13)))
            for step, ago in enumerate(np.arange(72, -0.1, -0.5).tolist())
        ]
        send(site, "plant", fleet[:1])
        site.deployment.model("plant", readings=1)  # the first reading fixes the features
        send(site, "plant", [*fleet[1:], ("lone", NOW, {"x": 1})])
        for number in range(27):  # days apart, so that each is a problem of its own
            send(site, "many", [(f"pump-{number}", NOW - (60 - 2 * number) * DAY, {"load": 95})])
        events(site, "many", 27, type="limit")
        events(site, "plant", 1, type="limit")
        events(site, "plant", 1, type="drift")
        heard(site, "plant", 6)
        yield site


def test_the_first_page_is_all_clear_only_when_all_can_be_seen(site, show):
    send(site, "new", [("a", NOW - 600 * n, {"x": n % 2}) for n in range(40, 35, -1)])
    page = show("new", "problems", **PHONE)
    verdict, figures = page.locator(".verdict"), page.get_by_role("list", name="What is watched")
    expect(verdict).to_contain_text("No problem is open, but not all can be seen")
    expect(verdict).to_contain_text("1 source is warming up, and can raise no anomaly until")
    expect(figures).to_have_text("0 watched1 warming up0 silent0 muted0 refused")
    send(site, "new", [("a", NOW - 600 * n, {"x": n % 2}) for n in range(35, -1, -1)])
    expect(verdict).to_have_text(re.compile("^All clear"))

    # More than a block on one partition, with the rare causes the oldest.
    site.deployment.send("readings", [b"[1]"] * 65 + [b"{"] * 5000, key="bad")
    expect(verdict).to_contain_text("5,065 messages were refused")
    expect(verdict).not_to_contain_text("All clear")
    counts = [each["count"] for each in site.api.get("traffic").json()["dead_letters"]]
    assert counts == [5000, 65]
    suits_everyone(page)


def test_readings_that_are_still_being_gathered_are_not_called_none(kafka, tmp_path, visit):
    with running_site(kafka, tmp_path, toml="align = 3600") as slow:
        page = visit(slow.urls[0])
        expect(page.get_by_role("heading", name="No readings yet")).to_be_visible()
        send(slow, "slow", [("meter", NOW, {"x": 1})])
        expect(page.get_by_role("main")).to_contain_text("Readings have come, but no model yet")


def test_a_list_keeps_its_place_and_its_focus_and_next_keeps_to_its_order(site, show):
    page = show("many", "problems", filters={"search": "load"})
    rows = page.get_by_role("list", name="Open").get_by_role("link")
    expect(rows).to_have_count(25)
    rows.nth(20).focus()
    first = site.api.get("problems", params={"model": "many", "search": "pump-20"}).json()
    site.api.post("reviews", json={"problem": first["problems"][0]["id"], "verdict": "false"})
    expect(rows.filter(has_text="pump-20")).to_have_count(0)
    followed = rows.filter(has_text="pump-6")
    expect(followed).to_be_focused()

    page.keyboard.press("Enter")
    expect(page.get_by_text("20 of 27")).to_be_visible()
    settled(page).get_by_role("button", name="Acknowledge").click()
    expect(page.get_by_text("Acknowledged by day shift")).to_be_visible()
    for button, source in ("Next", "pump-5"), ("Previous", "pump-6"), ("Previous", "pump-7"):
        page.get_by_role("button", name=button).click()
        expect(page.get_by_role("heading", name=source)).to_be_visible()
    about = site.api.get("problems", params={"model": "many", "search": "pump-6"}).json()
    assert about["problems"][0]["acknowledged"]["by"] == "day shift"

    page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value("load")
    expect(rows).to_have_count(25)
    followed = rows.filter(has_text="pump-4")
    followed.scroll_into_view_if_needed()
    top = followed.bounding_box()["y"]
    followed.click()
    expect(page.get_by_role("heading", name="pump-4")).to_be_visible()
    page.go_back()
    expect(followed).to_be_focused()
    assert page.evaluate("scrollY") > 500
    assert followed.bounding_box()["y"] == pytest.approx(top, abs=2)
    page.get_by_role("button", name="Next").click()
    expect(page.get_by_text("26 to 27 of 27")).to_be_visible()
    expect(rows.first).to_be_in_viewport()


def test_the_fleet_is_ranked_mapped_and_searched(site, show):
    page = show("plant", "sources")
    rows = rows_of(page, "Sources")
    date = r"\d{4}-\d\d-\d\d \d\d:\d\d"
    expect(rows.first).to_have_text(re.compile(rf"^rack.*critical.*Limit: volts.*since {date}"))
    expect(rows.nth(1)).to_have_text(re.compile(rf"^db-3.*Drifting.*about \d days{date}.* ago"))
    expect(rows.filter(has_text="lone")).to_contain_text(re.compile(f"warming upsince {date}"))
    mapped = page.get_by_role("list", name="Sources against time").get_by_role("listitem")
    names = [r"db-1quiet", "db-2quiet", "db-3warning", "db-10quiet", "lone", "rack.*critical"]
    expect(mapped).to_have_text([*map(re.compile, names)])
    suits_everyone(page)
    for search, found in [(" DB-1 ", ["db-1"]), ("db-1*", ["db-1", "db-10"]), (RACK, [RACK])]:
        page.get_by_role("searchbox").fill(search)
        expect(rows).to_have_count(len(found))
        eventually(lambda found=found: sorted(rows.locator("th").all_inner_texts()) == found)
    expect(mapped).to_have_count(1)
    page.locator(".strip a.critical").click()
    expect(page.locator("a.bar").filter(has_text="Limit")).to_be_visible()
    assert "to=" in page.url


def test_a_date_stays_fixed_in_an_address_that_is_opened_in_another_zone(site, show, visit):
    page = show("many", "problems", timezone_id="Asia/Kolkata")
    expect(page.locator("header")).to_contain_text(re.compile("Times in Asia/(Kolkata|Calcutta)"))
    expect(page.locator(".rows li")).to_have_count(25)
    date = format_time(NOW + 5.5 * HOUR - 57 * DAY)[:10]  # the first two had begun by its end
    page.get_by_label("Time").select_option("ask")
    page.get_by_label("From date").fill(date)
    suits_everyone(page)
    settled(page).get_by_role("button", name="Show").click()
    other = visit(page.url, timezone_id="UTC")
    for each in page, other:
        expect(each.locator(".rows strong")).to_have_text([re.compile(f"pump-{n}$") for n in "10"])
    expect(other.get_by_label("Time")).to_contain_text(f"18:30 to {date} 18:30")


def test_a_source_opens_on_its_trouble_and_draws_each_kind_of_signal_truly(site, show):
    page = show("plant", "source", filters={"source": RACK})
    listed = page.get_by_role("list", name="Signals").get_by_role("listitem")
    expect(listed).to_have_count(14)
    expect(lane_names(page).first).to_have_text("volts")
    expect(page.locator(".lane", has_text="volts").locator(".banded canvas")).to_be_visible()
    suits_everyone(page)
    for search, first in ("temp", "temp"), ("fan", "fan"), ("energy", "energy_total, a second"):
        page.get_by_role("searchbox").fill(search)
        expect(lane_names(page).first).to_have_text(first)
    expect(page.locator(".about small")).to_have_text(re.compile(r"^0\.99\d+ to 1\.00"))
    page.get_by_role("searchbox").fill("presure")
    expect(page.get_by_text("Did you mean pressure?")).to_be_visible()

    page.goto(address(site, "plant", "source", source=RACK, signals="fan"))
    expect(page.locator(".about small")).to_have_text(re.compile("^(high, low|low, high)"))
    page.get_by_role("checkbox", name="pressure").check()
    expect(page.locator(".about small").last).to_have_text(re.compile(r"^101,32\d to 101,32\d"))
    ticks = "async given => (await import('./static/charts/numbers.js')).valueTicks(...given)"
    assert page.evaluate(ticks, [[101_324, 101_326], 2]) == ["101,324", "101,326"]
    assert page.evaluate(ticks, [[4e12 + 10, 4e12 + 20], 10]) == ["…00,010", "…00,020"]

    settled(page).get_by_role("button", name="Ignore: temp", exact=True).click()
    expect(listed.filter(has_text="ignored here")).to_have_count(1)
    page.get_by_role("link", name="Rules").click()
    expect(page.get_by_role("list", name="Rules")).to_contain_text("volts: below 100critical")
    expect(page.get_by_text(re.compile("tempreature.* no"))).to_be_visible()
    suits_everyone(page)
    settled(page).get_by_role("button", name="Watch again: temp").click()
    expect(page.get_by_role("list", name="Ignored signals")).to_have_count(0)


def first_level_kept():
    """Of the disk that fills. Levels are kept in a byte, so their rounding depends on the date."""
    learner = ActiveLearner()
    for ago in range(24 * 17, -1, -1):
        learner.observe(database(3, ago, 0), source="db-3", timestamp=NOW - HOUR * ago)
    return learner.history("db-3", "disk_used_percent").days[0][1]


def test_a_source_shows_one_reading_follows_the_next_and_goes_back_past_its_hours(site, show):
    page = show("plant", "source", filters={"source": "lone"})
    summary = page.locator(".about small")
    expect(summary).to_have_text(re.compile("^1, and 1 at last"))
    for values in (2, 3, 4), (9,):  # the last is added to what is drawn, and not read with it
        send(site, "plant", [("lone", NOW + value, {"x": value}) for value in values])
        expect(summary).to_have_text(f"1 to {values[-1]}, and {values[-1]} at last")

    page.goto(address(site, "plant", "source", source="db-3"))
    expect(summary.first).to_contain_text("; 3 peers 39.")
    page.get_by_label("Time").select_option("2160")
    expect(summary.first).to_have_text(re.compile(r"^(29|30)(\.\d+)? to 79"))  # all 17 days
    first_day = first_level_kept()
    assert float(summary.first.inner_text().split()[0]) == pytest.approx(first_day, abs=0.07)
    expect(page.get_by_text("level that drift is measured from")).to_be_visible()


def test_a_topic_too_large_to_read_whole_still_shows_its_newest_reading(site, monkeypatch):
    start = time.time()
    send(site, "dense", [("dense", start + n / 1000, {"n": n}) for n in range(3000)])
    monkeypatch.setattr(readings, "_RECORDS", 960)
    settings, wanted = site.deployment.settings, Wanted("dense", "dense", start - 1, start + 9)
    found = readings.read_signals(settings, connect(settings), None, wanted, ["n"], None)
    assert (found.sampled, found.columns["n"][-1]) == (True, 2999)


def test_on_a_phone_a_missed_incident_is_named_with_its_chart_in_view(site, show):
    page = show("plant", "source", filters={"source": "db-2", "hours": 48}, **PHONE)
    expect(lane_names(page)).to_have_count(2)
    drag(settled(page), 0.5, 0.75, lane=1)
    lane, panel = (page.locator(each).last.bounding_box() for each in (".lane", ".answer"))
    assert 0 <= lane["y"] < lane["y"] + lane["height"] <= panel["y"]
    suits_everyone(page)
    settled(page).get_by_label("A class, new or known").fill("stuck job")
    page.keyboard.press("Enter")
    expect(page.locator("div.bar")).to_have_text("stuck job")
    ages = [(NOW - each.timestamp) / HOUR for each in site.kept("plant", label="stuck job")]
    assert 11 <= min(ages) < max(ages) <= 25


def test_a_range_is_named_on_a_source_that_lacks_the_classifiers_features(site):
    span = {"from": format_time(NOW - 40 * HOUR), "to": format_time(NOW - 36 * HOUR)}
    named = span | {"id": "swap", "model": "plant", "source": RACK, "label": "fan swap"}
    site.deployment.send("labels", [named])
    eventually(lambda: "fan swap" in site.api.get("history", params={"model": "plant"}).text)
    assert not any(b"fan swap" in value for value, _ in site.deployment.dead_letters())


def test_a_mute_is_planned_and_leaves_the_button_for_one_now(site, show):
    page = show("plant", "rules", timezone_id="UTC", **PHONE)
    start = format_time(NOW + 3 * DAY)[:16]
    settled(page).get_by_role("button", name="Plan a mute").tap()
    page.keyboard.type("rack[1]/*")
    page.get_by_label("Starts").fill(start)
    suits_everyone(page)
    page.get_by_role("button", name="Mute it").tap()
    planned = f"rack[1]/* will be muted {start.replace('T', ' ')}"
    expect(page.get_by_role("list", name="Mutes")).to_contain_text(planned)
    page.goto(address(site, "plant", "source", source=RACK))
    expect(page.get_by_role("list", name="Mutes")).to_contain_text(planned)
    expect(page.get_by_role("button", name="Mute", exact=True)).to_be_enabled()
    page.get_by_role("button", name="Call off").tap()
    eventually(lambda: not site.api.get("rules", params={"model": "plant"}).json()["mutes"])

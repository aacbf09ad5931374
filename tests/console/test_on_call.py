"""The pages of events and sources, from a notification onwards."""

import re
import time

import pytest
from playwright.sync_api import expect

from siameseduo.times import format_time
from tests.brokers.deployment import eventually
from tests.checks.usual.sources import DAY, HOUR, MONDAY
from tests.console.person import (
    MARKUP,
    PHONE,
    address,
    drag,
    press,
    rows_of,
    settled,
    sign,
    violations,
)
from tests.console.site import running_site
from tests.monitor.test_anomalies import FAULT, host, until
from tests.notify.webhook import Webhook

MODELS = """
detect = true
trend = 7200
[models.blind]
novelty_events = true
normal = ["helathy"]
[models.off]
detect = false
normal = []
[[models.limited.rules]]
signals = ["memory"]
above = 70
severity = "critical"
[models.quiet]
silent_after = 2
"""


@pytest.fixture(scope="module")
def hook():
    with Webhook() as hook:
        yield hook


@pytest.fixture(scope="module")
def site(kafka, hook, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    with running_site(kafka, folder, toml=MODELS + hook.settings) as site:
        yield site


def send(site, model, readings, later=0):
    for source in {source for source, *_ in readings}:
        own = [(format_time(at + later), row) for name, at, row in readings if name == source]
        messages = [{"model": model, "timestamp": at, "features": row} for at, row in own]
        site.deployment.send("readings", messages, key=source)


def in_a_fault(source, fault=FAULT, **options):
    return until(host(source, fault, **options), fault + HOUR)[0]


def events(site, model, count, **filters):
    def found():
        listed = site.api.get("events", params={"model": model} | filters).json().get("events", ())
        return len(listed) == count and listed

    return eventually(found)


def notified(hook, source):
    sent = (event for body in list(hook.received) for event in body["events"])
    return next((event for event in sent if event["source"] == source), None)


def test_from_a_notification_to_a_review_that_changes_the_next_event(site, hook, visit):
    send(site, "paged", in_a_fault("db-1"))
    page = visit(eventually(lambda: notified(hook, "db-1"))["url"], **PHONE)
    expect(page.get_by_role("heading", name="db-1 · Unusual")).to_be_visible()
    expect(page.locator(".lane", has_text="memory").locator(".banded canvas")).to_be_visible()
    for name in ("Acknowledge", "Real", "False", "Name", "Mute"):
        expect(page.get_by_role("button", name=name)).to_be_in_viewport(ratio=1)
    sign(page, "night shift")
    page.get_by_role("button", name="Acknowledge").tap()
    expect(page.get_by_text("Acknowledged by night shift")).to_be_visible()
    page.get_by_role("button", name="Name").tap()
    page.keyboard.type("memory leak")
    page.keyboard.press("Tab")
    page.keyboard.type(f"{MARKUP}\n")
    expect(page.get_by_role("heading", name="db-1 · memory leak")).to_be_visible()
    assert violations(page) == []

    send(site, "paged", in_a_fault("db-2", seed=1), later=DAY)
    second = eventually(lambda: notified(hook, "db-2"))
    assert (second["label"], second["note"]) == ("memory leak", MARKUP)
    desk = visit(second["url"])
    earlier = desk.get_by_role("list", name="Earlier events").get_by_role("link")
    expect(earlier).to_contain_text("db-1 · memory leak")
    expect(earlier).to_contain_text(MARKUP)

    page.get_by_role("button", name="False").tap()
    press(desk, "f", then="as false")
    events(site, "paged", 2, verdict="false")
    recovery = until(until(host("db-2", seed=1), 4 * DAY)[0], FAULT + HOUR)[1]
    again = until(in_a_fault("db-2", seed=1, fault=FAULT + DAY, days=5), 4 * DAY)[1]
    send(site, "paged", recovery + again, later=DAY)
    listed = visit(address(site, "paged", "events"))
    notice = listed.get_by_role("list", name="Notices").get_by_role("link")
    expect(notice).to_contain_text(re.compile("db-2.*notice"))
    assert violations(listed) == []
    notice.click()
    expect(listed.get_by_text("pages nobody: it is like one that was marked false")).to_be_visible()
    assert [each["source"] for each in events(site, "paged", 2, type="anomaly")] == ["db-2", "db-1"]
    desk.goto(desk.url + "x")
    expect(desk.get_by_role("heading", name="No such event")).to_be_visible()


def test_a_name_typed_while_another_reviews_is_refused_and_each_key_is_undone(site, show):
    send(site, "both", in_a_fault("db"))
    about = {"id": events(site, "both", 1)[0]["id"]}
    a, b = (show("both", "event", filters=about) for _ in "ab")
    for page in (a, b):
        expect(page.get_by_role("button", name="Name")).to_be_visible()
    press(a, "n")
    a.keyboard.type("leak")
    press(b, "f", then="as false")
    a.keyboard.press("Enter")
    expect(a.locator("#unsaved")).to_contain_text("it is now false")

    press(b, "r", then="as real")
    press(b, "a", then="as acknowledged")
    press(b, "m", then="muting db for 4 hours")
    expect(b.get_by_text("The source is muted")).to_be_visible()
    for undone in ("muting", "acknowledged", "as real"):
        press(b, "u", then=re.compile(f"Undone.*{undone}"))
    event = site.api.get("event", params=about).json()
    assert (event["review"]["what"], event["acknowledged"]) == ("false", None)
    assert event["muted_until"] is None


def test_an_event_is_accepted_and_a_signal_ignored_and_both_are_in_the_history(site, show):
    send(site, "steps", in_a_fault("a") + in_a_fault("b"))
    ids = {each["source"]: each["id"] for each in events(site, "steps", 2)}
    page = show("steps", "event", filters={"id": ids["a"]})
    sign(page, "night shift")
    expect(page.get_by_role("button", name="Accept as usual")).to_be_visible()
    press(page, "c")
    assert violations(page) == []
    press(page, "y", then="as accepted")
    expect(page.get_by_text("Accepted by night shift")).to_be_visible()
    expect(page.get_by_role("button", name="Accept as usual")).to_have_count(0)
    press(page, "u", then="Undone")
    expect(rows_of(page, "What was done").first).to_contain_text("acceptance undone")

    page.goto(address(site, "steps", "event", id=ids["b"]))
    expect(page.get_by_role("heading", name="b · Unusual")).to_be_visible()
    settled(page).get_by_role("button", name="Ignore: memory").click()
    expect(page.get_by_text(re.compile(r"Closed at .* \(ignored\)"))).to_be_visible()
    page.get_by_role("link", name="All signals of this source").click()
    expect(page.get_by_role("list", name="Ignored signals")).to_contain_text("memory is ignored")
    settled(page).get_by_role("button", name="Watch again: memory").click()
    expect(page.get_by_role("list", name="Ignored signals")).to_have_count(0)

    page.get_by_role("link", name="History").click()
    said = [
        "ignoringb.*was memory",
        "ignoringbmemory",
        "acceptance.*put back",
        "acceptance.*undone",
    ]
    expect(rows_of(page, "History")).to_have_text([re.compile(f"night shift{s}") for s in said])


def test_a_problem_is_one_row_and_takes_one_response_for_all_its_events(site, show):
    send(site, "limited", in_a_fault("db-1") + in_a_fault("db-2", seed=1))
    events(site, "limited", 4)
    row = (page := show("limited", "events")).get_by_role("list", name="Open").get_by_role("link")
    expect(row).to_have_text(re.compile("memory .*on 2 of 2 db sources4 events.*critical"))
    row.click()
    listed = page.get_by_role("list", name="Events").get_by_role("link")
    expect(listed).to_have_count(4)
    press(page, "a", then="4 events as acknowledged")
    expect(listed.filter(has_text="in hand")).to_have_count(4)
    press(page, "u", then="Undone")
    expect(listed.filter(has_text="unacknowledged")).to_have_count(4)
    press(page, "r", then="as real")
    press(page, "c")
    press(page, "y", then="left 2 of its events open")
    assert violations(page) == []

    listed.filter(has_text="above its limit of 70").first.click()
    expect(rows_of(page, "Signals")).to_contain_text("its limit is 70")
    expect(page.get_by_text("It is part of a problem")).to_be_visible()
    expect(page.get_by_role("button", name=re.compile("Accept|Ignore"))).to_have_count(0)
    page.get_by_role("link", name="History").click()
    expect(rows_of(page, "History").filter(has_text="a problem's")).to_have_count(4)


def test_a_source_shows_a_signal_of_its_own_and_a_change_is_announced_there(site, show):
    send(site, "unlike", host("first")[:5])
    eventually(lambda: site.totals("unlike").readings)
    send(site, "unlike", [("fan", at, {"rpm": row["cpu"]}) for _, at, row in host()[:12]])
    eventually(lambda: site.api.get("sources", params={"model": "unlike"}).json()["matching"] == 2)
    page = show("unlike", "source", filters={"source": "fan"})
    expect(page.locator(".lanes .lane")).to_have_text([re.compile("^rpm")])
    expect(page.locator(".heading")).to_contain_text(re.compile("warming upsince 2025-01-0"))
    expect(page.get_by_role("button", name="Announce a change")).to_be_visible()
    press(page, "c")
    page.keyboard.type(f"{MARKUP}\n")
    expect(page.get_by_role("list", name="Announced changes")).to_contain_text(MARKUP)
    assert violations(page) == []
    page = show("unlike", "sources")
    expect(page.get_by_role("list", name="Announced changes")).to_contain_text("fan in unlike")
    settled(page).get_by_role("button", name="Call off").click()
    expect(page.get_by_role("list", name="Announced changes")).to_have_count(0)


def test_the_first_page_has_the_unacknowledged_first_and_its_filters_in_the_address(site, visit):
    send(site, "east", host("list-closed"), later=5 * DAY)
    send(site, "east", in_a_fault("list-waiting"))
    send(site, "west", in_a_fault("list-taken"), later=time.time() - MONDAY - FAULT - HOUR)
    taken = events(site, "west", 1)[0]
    site.api.post("acknowledgements", json={"id": taken["id"], "acknowledged_by": "day shift"})
    page = visit(site.urls[0])
    page.get_by_role("searchbox", name="Source").fill("list-")
    expect(page.locator(".rows li")).to_have_text(
        [
            re.compile("list-waiting.*east memory is .*, expected .*unacknowledged"),
            re.compile(r"list-taken.*west.*in hand6\d minutes ago"),
            re.compile("list-closed.*closed"),
        ]
    )
    assert violations(page) == []
    page.get_by_label("Time").select_option("1d")
    page.get_by_label("Model", exact=True).select_option("east")
    expect(page.locator(".rows li")).to_have_text([re.compile("list-waiting")])
    page.reload()
    expect(page.get_by_label("Time")).to_have_value("1d")
    expect(page.locator(".rows li")).to_have_text([re.compile("list-waiting")])


def test_a_time_keeps_up_with_the_clock(site, show):
    send(site, "quiet", [("gone", time.time(), {"x": 1})])
    page = show("quiet", "events")
    expect(page.locator(".rows li")).to_contain_text("gone · Silent")
    page.clock.set_fixed_time(time.time() + 73)
    expect(page.locator(".rows time")).to_have_text(re.compile(r"([789]|1[01])\d seconds ago"))
    expect(rows_of(show("quiet", "sources"), "Sources")).to_contain_text("gonesilentsince")


def test_each_page_says_why_a_model_cannot_raise_events(site, show):
    for model in ("blind", "off"):
        send(site, model, host("new")[:5])
    for name in ("events", "sources", "model"):
        page = show("blind", name)
        expect(page.get_by_role("alert").filter(has_text="helathy")).to_be_visible()
    expect(page.get_by_text("raising no anomaly yet: new until")).to_be_visible()
    expect(show("off", "events").get_by_text("Events are off for off")).to_be_visible()


def test_from_the_fleet_to_a_missed_incident_that_is_named(site, show):
    send(site, "fleet", in_a_fault("a-ill") + host("b-well") + host("c-new")[:5] + host("d*")[:5])
    events(site, "fleet", 2)
    page = show("fleet", "source", filters={"source": "d*"})
    page.get_by_role("button", name="Mute").click()
    expect(page.get_by_role("button", name="Unmute")).to_be_visible()
    page = show("fleet", "sources")
    states = ["a-illin an event", "c-newwarming up", r"d\*muted", "b-wellhealthy"]
    expect(rows_of(page, "Sources")).to_have_text([*map(re.compile, states)])
    assert violations(page) == []
    page.get_by_role("button", name="healthy").click()
    expect(rows_of(page, "Sources")).to_have_count(1)

    page.locator(".fleet canvas").click(position={"x": 35, "y": 10})
    expect(page.get_by_role("heading", name="b-well")).to_be_visible()
    page.goto(f"{page.url}&hours=24&to={format_time(MONDAY + 4 * DAY)}")
    expect(page.locator("a.bar")).to_have_text("Unusual")
    drag(page, 0.5, 0.75)
    settled(page).get_by_label("A class, new or known").fill("stuck job")
    page.keyboard.press("Enter")
    expect(page.locator("div.bar")).to_have_text("stuck job")
    hours = [
        (each.timestamp - MONDAY) % DAY / HOUR for each in site.kept("fleet", label="stuck job")
    ]
    assert 12 <= min(hours) < max(hours) <= 18
    assert violations(page) == []

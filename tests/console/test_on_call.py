"""The pages of events and sources, from a notification onwards."""

import re
import time

import pytest
from playwright.sync_api import expect

from tests.brokers.deployment import eventually
from tests.checks.usual.sources import DAY, HOUR, MONDAY
from tests.console.hosts import events, in_a_fault, send
from tests.console.person import (
    MARKUP,
    PHONE,
    address,
    lane_names,
    press,
    rows_of,
    settled,
    suits_everyone,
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
[models.rising]
rules = [
    {signals = ["x"], above = 50, severity = "notice"},
    {signals = ["x"], above = 90, severity = "critical"},
]
[models.quiet]
silent_after = 2
"""
NOW = time.time() - HOUR


@pytest.fixture(scope="module")
def hook():
    with Webhook() as hook:
        yield hook


@pytest.fixture(scope="module")
def site(kafka, hook, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    with running_site(kafka, folder, toml=MODELS + hook.settings) as site:
        yield site


def notified(hook, source):
    sent = (event for body in list(hook.received) for event in body["events"])
    return next((event for event in sent if event["source"] == source), None)


def test_from_a_notification_to_a_review_that_changes_the_next_event(site, hook, visit):
    send(site, "paged", in_a_fault("db-1"))
    page = visit(eventually(lambda: notified(hook, "db-1"))["url"], person=None, **PHONE)
    expect(page.get_by_role("heading", name="db-1 · Unusual")).to_be_visible()
    expect(page.locator(".lane", has_text="memory").locator(".banded canvas")).to_be_visible()
    buttons = page.locator(".verdicts button").all()
    for button in buttons:
        expect(button).to_be_in_viewport(ratio=1)
    places = [button.bounding_box() for button in buttons]
    page.get_by_role("button", name="Acknowledge").tap()
    expect(page.get_by_role("heading", name="Who are you?")).to_be_visible()
    page.keyboard.type("night shift\n")
    expect(page.get_by_text("Acknowledged by night shift")).to_be_visible()
    expect(page.locator(".outcome")).to_contain_text("Saved")
    assert [button.bounding_box() for button in buttons] == places
    page.get_by_role("button", name="Name").tap()
    lane, dialog = (page.locator(each).first.bounding_box() for each in (".lane", "dialog"))
    assert 0 <= lane["y"] < lane["y"] + lane["height"] <= dialog["y"]
    page.keyboard.type("memory leak")
    page.keyboard.press("Tab")
    page.keyboard.type(f"{MARKUP}\n")
    expect(page.get_by_role("heading", name="db-1 · memory leak")).to_be_visible()
    suits_everyone(page)

    send(site, "paged", in_a_fault("db-2", seed=1), later=DAY)
    second = eventually(lambda: notified(hook, "db-2"))
    assert (second["label"], second["note"]) == ("memory leak", MARKUP)
    desk = visit(second["url"])
    earlier = desk.get_by_role("list", name="Earlier events").get_by_role("link")
    expect(earlier).to_contain_text("db-1 · memory leak")
    expect(earlier).to_contain_text(MARKUP)
    expect(
        desk.get_by_text(re.compile(r"looks like memory leak \(\d+% sure\): memory"))
    ).to_be_visible()

    page.get_by_role("button", name="False").tap()
    press(desk, "f", then="as false")
    events(site, "paged", 2, verdict="false")
    recovery = until(until(host("db-2", seed=1), 4 * DAY)[0], FAULT + HOUR)[1]
    again = until(in_a_fault("db-2", seed=1, fault=FAULT + DAY, days=5), 4 * DAY)[1]
    send(site, "paged", recovery + again, later=DAY)
    listed = visit(address(site, "paged", "events"))
    notice = listed.get_by_role("list", name="Notices").get_by_role("link")
    expect(notice).to_contain_text(re.compile("db-2.*notice"))
    suits_everyone(listed)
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
    press(b, "m")
    settled(b).get_by_role("button", name="Mute it").click()
    expect(b.get_by_text("The source is muted")).to_be_visible()
    expect(rows_of(b, "What was done").first).to_contain_text(re.compile(r"day shiftmuted · until"))
    for undone in ("muting", "acknowledged", "as real"):
        press(b, "u", then=re.compile(f"Undone.*{undone}"))
    event = site.api.get("event", params=about).json()
    assert (event["review"]["what"], event["acknowledged"]) == ("false", None)
    assert event["muted_until"] is None


def test_a_review_keeps_the_name_and_replaces_nobodys_word_unasked(site, show):
    send(site, "second", in_a_fault("db"))
    about = {"id": events(site, "second", 1)[0]["id"]}
    a, b = (show("second", "event", filters=about, person=name) for name in "ab")

    def review():
        found = site.api.get("event", params=about).json()["review"]
        return found and [found[field] for field in ("by", "what", "label", "note")]

    settled(a).get_by_role("button", name="Name").click()
    a.keyboard.press("Enter")
    expect(a.get_by_text("Give a name or a note")).to_be_visible()
    assert review() is None
    a.route("**/api/reviews", lambda route: route.abort(), times=1)
    a.get_by_label("Name", exact=True).fill("leak")
    a.get_by_label("Note").fill("restart it")
    a.keyboard.press("Enter")
    expect(a.locator(".outcome")).to_contain_text("Not saved")
    press(a, "r", then="Saved")  # the name that was not saved goes with it
    assert review() == ["a", "real", "leak", "restart it"]

    expect(b.get_by_text("Marked real by a")).to_be_visible()
    press(b, "f")
    expect(b.get_by_role("dialog")).to_contain_text("a said real · leak · restart it")
    assert review() == ["a", "real", "leak", "restart it"]
    press(b, "y", then="Saved")
    assert review() == ["b", "false", "leak", None]
    settled(b).keyboard.type("fan trouble", delay=60)
    expect(b.get_by_label("Name", exact=True)).to_have_value("fan trouble")


def test_an_open_events_page_follows_its_readings_and_its_rise_from_a_notice(site, show):
    def rise(first, *values):
        send(
            site, "rising", [("", NOW + 200 * (first + n), {"x": x}) for n, x in enumerate(values)]
        )

    rise(0, 1, 60, 61)
    notice = events(site, "rising", 1, severity="notice")[0]
    page = show("rising", "event", filters={"id": notice["id"]})
    expect(page.locator(".heading .badges")).to_contain_text("notice")
    rise(3, 77)  # too little to be stored with the event
    expect(page.locator(".about small")).to_contain_text("77 at last")
    expect(page.locator(".age")).to_have_text(re.compile(r"Up to \d{4}-.* ago"))
    rise(4, 95, 96)
    expect(page.locator(".heading .badges")).to_contain_text("critical")

    # Its source has no name.
    settled(page).get_by_role("button", name="Mute").click()
    page.get_by_role("button", name="Mute it").click()
    expect(page.locator(".outcome")).to_contain_text("Saved: muting no source")


def test_an_event_is_accepted_and_a_signal_ignored_and_both_are_in_the_history(site, show):
    send(site, "steps", in_a_fault("a") + in_a_fault("b"))
    ids = {each["source"]: each["id"] for each in events(site, "steps", 2)}
    page = show("steps", "event", filters={"id": ids["a"]}, person="night shift")
    expect(page.get_by_role("button", name="Accept")).to_be_enabled()
    press(page, "c")
    suits_everyone(page)
    press(page, "y", then="as accepted")
    expect(page.get_by_text("Accepted by night shift")).to_be_visible()
    expect(page.get_by_role("button", name="Accept")).to_be_disabled()
    press(page, "u", then="Undone")
    expect(rows_of(page, "What was done").first).to_contain_text("acceptance undone")

    page.goto(address(site, "steps", "event", id=ids["b"]))
    expect(page.get_by_role("heading", name="b · Unusual")).to_be_visible()
    settled(page).get_by_role("button", name="Ignore: memory").click()
    expect(page.get_by_text(re.compile(r"Closed at .* \(ignored\)"))).to_be_visible()
    page.get_by_role("link", name="All signals of this source").click()
    settled(page).get_by_role("button", name="Watch again: memory").click()
    expect(page.get_by_role("button", name="Ignore: memory")).to_be_visible()

    page.get_by_role("link", name="History").click()
    said = [
        "ignoringb.*was memory",
        "ignoringbmemory",
        "undo of acceptancea, ",
        "acceptance.*undone",
    ]
    expect(rows_of(page, "History")).to_have_text([re.compile(f"night shift{s}") for s in said])


def test_a_problem_is_one_row_and_takes_one_response_for_all_its_events(site, show):
    send(site, "limited", in_a_fault("db-1") + in_a_fault("db-2", seed=1))
    events(site, "limited", 4)
    row = (page := show("limited", "problems")).get_by_role("list", name="Open").get_by_role("link")
    expect(row).to_have_text(re.compile("memory .*on 2 of 2 db sources.*critical"))
    expect(row.locator(".spark .after")).to_be_visible()
    row.click()
    expect(page.get_by_role("list", name="Sources drawn").get_by_role("link")).to_have_count(2)
    expect(lane_names(page).first).to_have_text("memory")
    listed = page.get_by_role("list", name="Events").get_by_role("link")
    expect(listed).to_have_count(4)
    press(page, "a", then="4 events as acknowledged")
    expect(listed.filter(has_text="in hand")).to_have_count(4)
    press(page, "u", then="Undone")
    expect(listed.filter(has_text="unacknowledged")).to_have_count(4)
    press(page, "r", then="as real")
    press(page, "c")
    press(page, "y", then="left 2 of its events open")
    suits_everyone(page)

    listed.filter(has_text="above its limit of 70").first.click()
    expect(rows_of(page, "Signals")).to_contain_text("its limit is 70")
    expect(page.get_by_text("It is part of a problem")).to_be_visible()
    expect(
        page.get_by_role("button", name=re.compile("Accept|Ignore"), disabled=False)
    ).to_have_count(0)
    page.get_by_role("link", name="History").click()
    expect(rows_of(page, "History").filter(has_text="a problem's")).to_have_count(4)


def test_a_source_shows_a_signal_of_its_own_and_a_change_is_announced_there(site, show):
    send(site, "unlike", host("first")[:5])
    eventually(lambda: site.totals("unlike").readings)
    send(site, "unlike", [("fan", at, {"rpm": row["cpu"]}) for _, at, row in host()[:12]])
    eventually(lambda: site.api.get("sources", params={"model": "unlike"}).json()["matching"] == 2)
    page = show("unlike", "source", filters={"source": "fan"})
    expect(lane_names(page)).to_have_text(["rpm"])
    expect(page.locator(".heading")).to_contain_text(re.compile("warming upsince 2025-01-0"))
    expect(page.get_by_role("button", name="Announce a change")).to_be_visible()
    press(page, "c")
    page.keyboard.type(f"{MARKUP}\n")
    expect(page.get_by_role("list", name="Announced changes")).to_contain_text(MARKUP)
    suits_everyone(page)
    page = show("unlike", "rules")
    expect(page.get_by_role("list", name="Announced changes")).to_contain_text("fan is changing")
    settled(page).get_by_role("button", name="Call off").click()
    expect(page.get_by_role("list", name="Announced changes")).to_have_count(0)


def test_events_have_the_unacknowledged_first_and_their_filters_in_the_address(site, visit):
    send(site, "east", host("list-closed"), later=5 * DAY)
    send(site, "east", in_a_fault("list-waiting"))
    send(site, "west", in_a_fault("list-taken"), later=time.time() - MONDAY - FAULT - HOUR)
    taken = events(site, "west", 1)[0]
    site.api.post("acknowledgements", json={"id": taken["id"], "acknowledged_by": "day shift"})
    page = visit(f"{site.urls[0]}/#page=events&source=list-")  # as an earlier release wrote it
    expect(page.locator(".rows li")).to_have_text(
        [
            re.compile("list-waiting.*east memory is .*, expected .*unacknowledged"),
            re.compile(r"list-taken.*west.*in hand[-\d :]+ minutes ago"),
            re.compile("list-closed.*closed"),
        ]
    )
    suits_everyone(page)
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
    expect(rows_of(show("quiet", "sources"), "Sources")).to_contain_text(
        re.compile("gonesilentSilent.*since")
    )


def test_each_page_says_why_a_model_cannot_raise_events(site, show):
    for model in ("blind", "off"):
        send(site, model, host("new")[:5])
    for name in ("problems", "sources", "model"):
        page = show("blind", name)
        expect(page.get_by_role("alert").filter(has_text="helathy")).to_be_visible()
    expect(page.get_by_text("raising no anomaly yet: new until")).to_be_visible()
    expect(show("off", "events").get_by_text("Events are off for off")).to_be_visible()

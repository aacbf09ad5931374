"""What is recorded is what was meant: two browsers, two workers, and a broker that can pause."""

import re
import signal
import time
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from siameseduo.times import format_time
from tests.brokers import jars
from tests.brokers.deployment import eventually
from tests.conftest import unavailable
from tests.console.person import correct, drag, press, question, rows_of, settled
from tests.console.pumps import Pumps
from tests.console.site import running_site

MODELS = """
[models.windowed]
window = {size = 5, summaries = ["mean"]}
[models.relative]
baseline = 3
"""


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    if missing := jars.missing_tools():
        unavailable(f"a broker that can be paused needs Java 17 and Maven; no {missing[0]} here")
    with jars.JarBroker(tmp_path_factory.mktemp("broker")) as broker:
        broker.admin()
        yield broker


@pytest.fixture(scope="module")
def site(broker, tmp_path_factory):
    with running_site(broker, tmp_path_factory.mktemp("site"), workers=2, toml=MODELS) as site:
        yield site


@contextmanager
def paused(broker):
    broker.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        broker.process.send_signal(signal.SIGCONT)


def standing(site, model):
    """The labels given since the starters."""
    return {e.id: e.label for e in site.kept(model) if e.label and e.labelled_by != "commissioning"}


def tray(page):
    return page.locator("#unsaved")


def test_a_pin_from_an_old_row_is_refused_and_a_fresh_one_changes_nothing_else(site, show):
    site.model("pins", questions=0)
    a, b = (rows_of(show("pins", "past", at, {"search": "healthy-3"})) for at in (0, 1))
    expect(b).to_contain_text("agrees")
    correct(a, "2")
    (corrected,) = site.kept("pins", id="healthy-3", label="cavitation")

    b.get_by_role("button", name="Pin").click()
    expect(tray(b.page)).to_contain_text("it is now 'cavitation', given by day shift")
    expect(b).to_contain_text("cavitationChanged by someone else")
    assert site.kept("pins", id="healthy-3") == [corrected]
    b.get_by_role("button", name="Pin").click()
    (pinned,) = site.kept("pins", id="healthy-3", pinned=True)
    assert vars(pinned) == vars(corrected) | {"pinned": True}

    press(a.page, "u", then="Not undone")
    correct(a, "w")
    site.kept("pins", id="healthy-3", label=None)
    b.get_by_role("button", name="Pin").click()
    expect(b).to_contain_text("no label")
    site.kept("pins", id="healthy-3", label=None)


def test_undo_puts_back_the_range_before_and_a_correction_spares_a_later_one(site, show):
    site.model("ranges")
    page = show("ranges")
    question(page)
    for ends, key, name in [
        ((0.1, 0.9), "2", "cavitation"),
        ((0.1, 0.9), "3", "bearing wear"),
    ]:
        drag(page, *ends)
        press(page, key, then=f"as {name}")
    press(page, "u", then="Undone")
    expect(page.locator(".band")).to_have_text("cavitation")
    eventually(lambda: set(standing(site, "ranges").values()) == {"cavitation"})

    drag(settled(page), 0.4, 0.6)
    press(page, "4", then="as blocked inlet")
    inner = site.kept("ranges", label="blocked inlet", source="pump-7")
    other = show("ranges", "past", worker=1)
    correct(rows_of(other, "Time ranges").filter(has_text="cavitation"), "1")
    eventually(lambda: set(standing(site, "ranges").values()) == {"healthy", "blocked inlet"})
    assert site.kept("ranges", label="blocked inlet", source="pump-7") == inner


def test_a_retry_warns_of_anothers_answer_and_undo_takes_back_what_it_names(site, show):
    site.model("retry")
    a = show("retry")
    asked = question(a)
    a.route("**/api/labels", lambda route: route.abort())
    press(a, "1", then="Not saved")
    a.unroute("**/api/labels")
    press(a, "s")
    later = question(a, asked)
    b = show("retry", worker=1, person="night shift")
    assert question(b) == asked
    press(b, "2", then="Saved")
    press(a, "3", then="Saved")

    a.get_by_role("button", name="Try again").click()
    expect(tray(a)).to_contain_text("given by night shift")
    assert standing(site, "retry") == {asked: "cavitation", later: "bearing wear"}
    a.get_by_role("button", name="Replace it with mine").click()
    site.kept("retry", id=asked, label="healthy")
    press(b, "u", then="Not undone")
    expect(a.locator(".outcome")).to_contain_text("as healthy")
    press(a, "u", then="Undone")
    site.kept("retry", id=asked, label="cavitation", labelled_by="night shift")
    assert standing(site, "retry") == {asked: "cavitation", later: "bearing wear"}


def test_undone_answers_are_open_questions_again(site, show):
    queries = site.model("again")
    page = show("again")
    first = question(page)
    press(page, "1")
    second = question(page, first)
    press(page, "n")
    page.keyboard.type("cavitatoin\n")
    third = question(page, second)
    expect(page.get_by_role("button", name="cavitatoin")).to_be_visible()
    press(page, "u")
    assert question(page, third) == second
    expect(page.get_by_role("button", name="cavitatoin")).to_have_count(0)
    press(page, "u")
    assert question(page, second) == first
    press(page, "s")
    assert question(page, first) == second
    assert site.open("again").keys() == queries.keys()
    page.get_by_role("link", name="Model").click()
    expect(page.locator(".tile", has_text="It last learned").locator(".big")).to_have_text("32")


def test_a_second_click_and_text_that_missed_its_field_answer_nothing(site, show):
    queries = site.model("hasty")
    page = show("hasty")
    first = question(page)
    drag(page, 0.2, 0.6)
    page.get_by_role("button", name="bearing wear").dblclick(delay=120)
    expect(page.locator(".band")).to_have_text("bearing wear")
    assert question(page) == first

    box = page.get_by_role("button", name="healthy").bounding_box()
    for _ in range(2):
        page.mouse.click(box["x"] + 60, box["y"] + 15)
        page.wait_for_timeout(400)
    second = question(page, first)

    page.keyboard.press("1")
    page.wait_for_timeout(200)
    page.keyboard.type("ncracked casing\n", delay=120)
    expect(page.get_by_text("this looks like typing")).to_be_visible()
    question(page, second)
    assert queries.keys() - site.open("hasty").keys() == {first, second}
    assert set(standing(site, "hasty").values()) == {"healthy", "bearing wear"}


def test_a_name_typed_before_its_field_has_focus_is_that_name_and_no_key(site, show):
    site.model("typed")
    page = show("typed")
    first = question(page)
    page.keyboard.type("cavitation\n", delay=60)
    second = question(page, first)
    page.keyboard.type("normal\n", delay=60)
    expect(page.get_by_text("check the name, then press Enter again")).to_be_visible()
    page.keyboard.press("Enter")
    question(page, second)
    assert standing(site, "typed") == {first: "cavitation", second: "normal"}

    rows = rows_of(show("typed", "past", filters={"search": "healthy-3"}))
    rows.get_by_role("button", name="Correct").click()
    settled(rows.page).keyboard.type("wear", delay=60)
    expect(rows.page.get_by_label("A class, new or known")).to_have_value("wear")
    site.kept("typed", id="healthy-3", label="healthy")


def test_a_range_that_teaches_nothing_is_not_called_saved(site, show):
    start = time.time() + 900  # a clock that is ahead
    readings = [Pumps("windowed").reading(f"{n}", "pump", start + n) for n in range(100)]
    site.deployment.send("readings", readings, key="pump")
    eventually(lambda: site.totals("windowed").readings)
    last = {"source": "pump", "hours": 1 / 30, "to": format_time(start + 110)}
    page = show("windowed", "source", filters=last)
    expect(page.locator(".plot")).to_have_count(5)
    for ends, said in [((0.5, 0.52), "Not saved: the range has too few"), ((0.2, 0.8), "Saved")]:
        drag(settled(page), *ends)
        settled(page).get_by_label("A class, new or known").fill("leak")
        page.keyboard.press("Enter")
        expect(page.locator(".outcome")).to_contain_text(re.compile(f"^{said}"))
    site.kept("windowed", label="leak")
    assert site.deployment.dead_letters() == []

    moment = {"from": format_time(start), "to": format_time(start)}
    ask = {"model": "windowed", "source": "pump", "label": "leak"} | moment
    assert site.api.post("ranges", json=ask).json() == {"error": "the range has no length"}


def test_changes_from_a_baseline_are_called_that(site, show):
    readings = [Pumps("relative").reading(f"{n}", "pump", time.time() - 99 + n) for n in range(40)]
    site.deployment.send("readings", readings, key="pump")
    expect(show("relative").get_by_text("Not raw values").first).to_be_visible()


def test_an_answer_that_is_discarded_while_kafka_is_paused_is_never_learned(site, show, broker):
    site.model("paused")
    page = show("paused")
    asked = question(page)
    with paused(broker):
        press(page, "2", then="Not saved")
        page.get_by_role("button", name="Discard").click()
        page.reload()
        expect(tray(page)).to_contain_text("discarding")
    expect(tray(page)).to_be_empty()
    # The broker took it from its socket on waking, though the sender had given up.
    assert any(m.get("id") == asked and m.get("label") for m in site.deployment.messages("labels"))
    assert asked in site.open("paused")
    assert standing(site, "paused") == {}

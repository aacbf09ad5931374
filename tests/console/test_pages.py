"""The console in Chromium, on two workers."""

import re
import shutil
import subprocess
import time
from urllib.parse import urlencode

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from siameseduo.times import parse_time
from tests.brokers.deployment import eventually
from tests.brokers.jars import free_port
from tests.conftest import unavailable
from tests.console.pumps import CHANGES, Pumps
from tests.console.site import running_site, starters_with_a_slip
from tests.detection.sources import HOUR
from tests.integration.test_sources import send
from tests.monitoring.test_anomalies import FAULT, host, until

PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True}
MARKUP = "<script>alert(1)</script><img src=x onerror=alert(2)>"


@pytest.fixture(scope="module")
def site(kafka, tmp_path_factory):
    with running_site(kafka, tmp_path_factory.mktemp("site"), workers=2) as site:
        yield site


@pytest.fixture
def show(site, visit):
    def open_page(model, page="label", worker=0, **options):
        address = urlencode({"page": page, "model": model})
        return visit(f"{site.urls[worker]}/#{address}", **options)

    return open_page


def question(page, other_than=None):
    """The id of the query on show, once the page will take an answer."""
    shown = page.locator(".label:not(.busy) [data-query]")
    expect(shown).not_to_have_attribute("data-query", other_than or "")
    return shown.get_attribute("data-query")


def version(page):
    return int(page.locator("#version").inner_text().split()[-1])


def violations(page):
    found = Axe().run(page).response["violations"]
    return [(each["id"], each["nodes"][0]["html"]) for each in found]


def test_one_key_answers_the_best_question_and_the_version_rises(site, show):
    queries = site.model("keys")
    page = show("keys")
    first, before = question(page), version(page)
    assert queries[first].rank["value"] == max(q.rank["value"] for q in queries.values())
    expect(page.get_by_role("heading", name="pump-7")).to_be_visible()
    expect(page.locator(".lane")).to_have_count(5)
    expect(page.locator(".nearest tbody tr")).to_have_count(1 + len(CHANGES))

    page.get_by_label("Sign labels as").fill("night shift")
    page.get_by_role("heading", name="What is this?").click()
    page.keyboard.press("2")
    expect(page.get_by_text(re.compile("Saved: pump-7 at .* as cavitation"))).to_be_visible()
    site.kept("keys", id=first, label="cavitation", labelled_by="night shift")
    expect(page.get_by_text(f"The model has gone from version {before} to")).to_be_visible()
    assert version(page) > before

    second = question(page, first)
    page.keyboard.press("u")
    assert question(page, second) == first
    site.kept("keys", id=first, label=None)
    page.keyboard.press("n")
    page.keyboard.type("seal leak 1\n")  # its letters and digit are no shortcuts here
    site.kept("keys", id=first, label="seal leak 1")

    skipped = question(page, first)
    expect(page.get_by_role("button", name="seal leak 1")).to_be_visible()
    page.keyboard.press("s")
    passed_to = question(page, skipped)
    page.keyboard.press("u")
    assert question(page, passed_to) == skipped
    page.keyboard.press("s")
    unknown = question(page, skipped)
    page.keyboard.press("c")
    site.kept("keys", id=unknown, label=None)
    assert skipped in site.open("keys")


def test_a_class_named_by_a_digit_has_that_key_and_a_new_one_moves_none(site, show):
    page = show("none such")
    expect(page.get_by_role("heading", name="There is no model named none such")).to_be_visible()

    def keys(*given):
        script = "async given => (await import('./static/choices.js')).keysFor(...given)"
        return dict(page.evaluate(script, list(given)))

    assert keys(["hot", "3", "1", "0"]) == {"0": "0", "1": "1", "2": "hot", "3": "3"}
    assert keys(["hot", "1"], {}, [["1", "hot"]]) == {"1": "hot", "2": "1"}
    many = keys([f"class {number}" for number in range(30)], {"class 29": 0.9})
    assert (len(many), many["1"]) == (10, "class 29")


def test_dragging_across_the_trend_labels_a_range(site, show):
    queries = site.model("range")
    page = show("range")
    asked = question(page)
    times = [parse_time(each) for each in queries[asked].question["trend"]["timestamps"]]
    box = page.locator(".surface").bounding_box()

    def point(number):
        part = (times[number] - times[0]) / (times[-1] - times[0])
        return box["x"] + part * box["width"], box["y"] + 40

    page.mouse.move(*point(17))
    page.mouse.down()
    page.mouse.move(*point(12), steps=3)
    page.mouse.up()
    expect(page.get_by_role("heading", name="What was this time range?")).to_be_visible()
    page.get_by_role("slider", name="From").press("ArrowLeft")
    page.keyboard.press("3")
    expect(page.locator(".band")).to_have_text("bearing wear")
    taught = site.kept("range", label="bearing wear", source="pump-7")
    assert sorted(example.timestamp for example in taught) == times[11:18]
    assert question(page) == asked

    # That page reads the ranges once, and the worker follows the state at its own pace.
    eventually(lambda: site.api.get("ranges", params={"model": "range"}).json()["ranges"])
    page.get_by_role("link", name="Past labels").click()
    page.get_by_role("group", name="Time ranges").get_by_role("button", name="Correct").click()
    page.get_by_role("button", name="Withdraw").click()
    site.kept("range", id=taught[0].id, label=None)


def test_the_most_doubted_label_comes_first_and_is_corrected_and_pinned(site, show):
    site.model("past", starters_with_a_slip(), questions=0)
    page = show("past", "past", worker=1)
    rows = page.get_by_role("group", name="Past labels").locator("tbody tr")
    expect(rows.first).to_contain_text("pump-9")
    expect(rows).to_have_count(25)

    page.get_by_role("searchbox").fill("BLOCKED pump-9")
    expect(rows).to_have_count(1)
    rows.get_by_role("button", name="Correct").click()
    page.keyboard.press("1")
    expect(rows).to_contain_text("healthySaved")
    (corrected,) = site.kept("past", id="slip", label="healthy")
    assert not corrected.pinned

    pin = rows.get_by_role("button", name="Pin")
    expect(pin).to_have_attribute("aria-pressed", "false")
    pin.click()
    expect(pin).to_have_attribute("aria-pressed", "true")
    site.kept("past", id="slip", label="healthy", pinned=True)


def test_two_browsers_on_two_workers_share_the_queue(site, show):
    queries = site.model("shared")
    pages = [show("shared", worker=worker) for worker in (0, 1)]
    held = [question(page) for page in pages]
    assert held[0] != held[1]
    for page in pages:
        page.keyboard.press("2")
    held += [question(page, earlier) for page, earlier in zip(pages, held, strict=True)]
    assert len(set(held)) == 4
    assert set(held) <= queries.keys()

    pages[0].get_by_role("link", name="Watch").click()
    eventually(lambda: site.open("shared")[held[2]].rank["held_until"] == 0)


def test_a_failed_answer_is_not_called_saved_and_is_kept_for_another_try(site, show):
    site.model("failing")
    page = show("failing")
    asked = question(page)
    refusal = {"status": 503, "json": {"error": "Kafka did not acknowledge the message"}}
    page.route("**/api/labels", lambda route: route.fulfill(**refusal))
    page.keyboard.press("1")
    expect(page.get_by_text("Not saved: Kafka did not acknowledge")).to_be_visible()
    assert question(page) == asked

    page.unroute("**/api/labels")
    page.reload()
    page.get_by_role("button", name="Try again").click()
    expect(page.locator("#unsaved")).to_be_empty()
    site.kept("failing", id=asked, label="healthy")

    page.route("**/api/**", lambda route: route.abort())
    expect(page.get_by_text("Out of touch: the worker does not answer.")).to_be_visible()


def test_names_like_markup_stay_text_and_every_page_suits_a_phone_and_a_screen_reader(site, show):
    name = f"../{MARKUP}&#"
    starters = Pumps().starters(time.time())
    for starter in starters:
        starter["label"] = starter["label"].replace("cavitation", MARKUP)
        starter["labelled_by"] = MARKUP
    site.model(name, starters, source=MARKUP)
    site.deployment.send("labels", [{"id": MARKUP, "model": name, "label": "healthy"}])
    page = show(name, **PHONE)

    def check(*places):
        for place in places:
            expect(page.locator(place).filter(has_text=MARKUP).first).to_be_visible()
        assert page.locator("body script, main img").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert violations(page) == []

    check(".heading h2", ".choice", ".nearest th")
    expect(page.get_by_role("button", name="Cannot tell")).to_be_in_viewport()
    page.get_by_role("link", name="Watch").tap()
    check("[aria-label='Open events'] th", ".mix ~ .legend", ".map + .legend", ".counted td")
    page.emulate_media(color_scheme="dark")
    page.get_by_role("link", name="Past labels").tap()
    check(".records td")
    page.get_by_role("button", name="Correct").first.tap()
    check("dialog .choice")


def test_it_works_behind_nginx_under_a_path(site, visit, tmp_path):
    if not (nginx := shutil.which("nginx") or shutil.which("/usr/sbin/nginx")):
        unavailable("the proxy's test needs nginx")
    site.model("proxied")
    port, kinds = free_port(), ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    (tmp_path / "nginx.conf").write_text(
        f"""daemon off; master_process off; pid nginx.pid; events {{}}
        http {{
            access_log off; {" ".join(f"{kind}_temp_path {kind};" for kind in kinds)}
            server {{
                listen 127.0.0.1:{port};
                location /plant/learn/ {{
                    proxy_pass {site.urls[0]}/; proxy_set_header Host $http_host;
                }}
            }}
        }}"""
    )
    with subprocess.Popen([nginx, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]) as proxy:
        try:
            eventually((tmp_path / "nginx.pid").exists)
            page = visit(f"http://127.0.0.1:{port}/plant/learn#model=proxied")
            asked = question(page)
            page.keyboard.press("4")
            site.kept("proxied", id=asked, label="blocked inlet")
        finally:
            proxy.terminate()


def test_the_watch_page_shows_blindness_warming_up_and_an_anomalys_signals(kafka, tmp_path, visit):
    toml = '[models.default]\ndetect = true\nnovelty_events = true\nnormal = ["helathy"]'
    with running_site(kafka, tmp_path, toml=toml) as site:
        send(site.deployment, until(host(), FAULT + HOUR)[0] + host("new")[:5])
        page = visit(f"{site.urls[0]}/#page=watch&model=default")
        expect(page.get_by_role("alert").filter(has_text="helathy")).to_be_visible()
        expect(page.get_by_text("raising no anomaly yet: new until")).to_be_visible()
        expect(page.get_by_role("row").filter(has_text="db")).to_contain_text(
            "memory 78.16, usually"
        )


def test_an_events_page_takes_a_review_and_shows_it_as_text(site, show):
    site.model("paged")
    page = show("paged", "watch")
    page.get_by_role("link", name="pump-7").click()
    expect(page.get_by_role("heading", name="pump-7 · fault: cavitation")).to_be_visible()
    expect(page.locator(".lane").first).to_be_visible()
    page.get_by_label("Note").fill(MARKUP)
    page.get_by_role("button", name="Real").click()
    page.get_by_role("button", name="Acknowledge").click()
    expect(page.get_by_role("cell", name="acknowledged")).to_be_visible()
    expect(page.get_by_role("cell", name=MARKUP)).to_be_visible()
    assert violations(page) == []
    page.goto(page.url + "x")
    expect(page.get_by_role("heading", name="No such event")).to_be_visible()

"""The console in Chromium, on two workers."""

import re
import shutil
import subprocess
import time

import pytest
from playwright.sync_api import expect

from siameseduo.times import parse_time
from tests.brokers.deployment import eventually
from tests.brokers.jars import free_port
from tests.conftest import unavailable
from tests.console.person import (
    MARKUP,
    PHONE,
    correct,
    drag,
    press,
    question,
    rows_of,
    suits_everyone,
)
from tests.console.pumps import CHANGES, Pumps
from tests.console.site import running_site, starters_with_a_slip


@pytest.fixture(scope="module")
def site(kafka, tmp_path_factory):
    with running_site(kafka, tmp_path_factory.mktemp("site"), workers=2) as site:
        yield site


def version(page):
    return int(page.locator("#version").inner_text().split()[-1])


def test_one_key_answers_the_best_question_and_the_version_rises(site, show):
    queries = site.model("keys")
    page = show("keys", person="night shift")
    first, before = question(page), version(page)
    assert queries[first].rank["value"] == max(q.rank["value"] for q in queries.values())
    expect(page.get_by_role("heading", name="pump-7")).to_be_visible()
    expect(page.locator(".lane")).to_have_count(5)
    expect(page.locator(".nearest tbody tr")).to_have_count(1 + len(CHANGES))

    press(page, "2")
    expect(page.get_by_text(re.compile("Saved: pump-7 at .* as cavitation"))).to_be_visible()
    site.kept("keys", id=first, label="cavitation", labelled_by="night shift")
    expect(page.get_by_text(f"The model has gone from version {before} to")).to_be_visible()
    assert version(page) > before

    second = question(page, first)
    press(page, "u")
    assert question(page, second) == first
    site.kept("keys", id=first, label=None)
    press(page, "n")
    page.keyboard.type("seal leak 1\n")  # its letters and digit are no shortcuts here
    site.kept("keys", id=first, label="seal leak 1")

    skipped = question(page, first)
    expect(page.get_by_role("button", name="seal leak 1")).to_be_visible()
    press(page, "s")
    passed_to = question(page, skipped)
    press(page, "u")
    assert question(page, passed_to) == skipped
    press(page, "s")
    unknown = question(page, skipped)
    press(page, "c")
    site.kept("keys", id=unknown, label=None)
    assert skipped in site.open("keys")

    page.get_by_role("link", name="History").click()
    page.get_by_role("searchbox", name="Search").fill("pump-7 night")
    said = ["cannot tell", "seal leak 1", "no labelwas cavitation.*", "cavitationundone"]
    about = r"labelpump-7, \d{4}-\d\d-\d\d \d\d:\d\d:\d\d"
    expect(rows_of(page, "History")).to_have_text([re.compile(f"{about}{s}$") for s in said])


def test_a_class_named_by_a_digit_has_that_key_and_a_new_one_moves_none(site, show):
    page = show("none such")
    expect(page.get_by_role("heading", name="There is no model named none such")).to_be_visible()

    def keys(*given):
        script = "async given => (await import('./static/labelling/choices.js')).keysFor(...given)"
        return dict(page.evaluate(script, list(given)))

    assert keys(["hot", "3", "1", "0"]) == {"0": "0", "1": "1", "2": "hot", "3": "3"}
    assert keys(["hot", "1"], [["1", "hot"]]) == {"1": "hot", "2": "1"}
    # A class that was undone leaves its key unused, until no other is free.
    assert keys(["b", "c"], [["1", "undone"], ["2", "b"]]) == {"1": "undone", "2": "b", "3": "c"}
    many = keys([f"class {number}" for number in range(30)], [["1", "undone"]])
    assert (len(many), many["2"], many["1"]) == (10, "class 0", "class 9")


def test_dragging_across_the_trend_labels_a_range(site, show):
    queries = site.model("range")
    page = show("range")
    asked = question(page)
    times = [parse_time(each) for each in queries[asked].question["trend"]["timestamps"]]
    drag(page, *((times[at] - times[0]) / (times[-1] - times[0]) for at in (17, 12)))
    page.get_by_role("slider", name="From").press("ArrowLeft")
    press(page, "3")
    expect(page.locator(".band")).to_have_text("bearing wear")
    taught = site.kept("range", label="bearing wear", source="pump-7")
    assert sorted(example.timestamp for example in taught) == times[11:18]
    assert question(page) == asked

    page.get_by_role("link", name="Past labels").click()
    page.get_by_role("group", name="Time ranges").get_by_role("button", name="Correct").click()
    page.get_by_role("button", name="Withdraw").click()
    site.kept("range", id=taught[0].id, label=None)
    last = site.api.get("history", params={"model": "range"}).json()["entries"][0]
    assert (last["value"], last["source"], len(last["about"])) == ("withdrawn", "pump-7", 2)


def test_the_most_doubted_label_comes_first_and_is_corrected_and_pinned(site, show):
    site.model("past", starters_with_a_slip(), questions=0)
    page = show("past", "past", worker=1)
    rows = rows_of(page)
    expect(rows.first).to_contain_text("pump-9")
    expect(rows).to_have_count(25)

    page.get_by_role("searchbox").fill("BLOCKED pump-9")
    expect(rows).to_have_count(1)
    correct(rows, "1")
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
        press(page, "2")
    held += [question(page, earlier) for page, earlier in zip(pages, held, strict=True)]
    assert len(set(held)) == 4
    assert set(held) <= queries.keys()

    pages[0].get_by_role("link", name="Model").click()
    eventually(lambda: site.open("shared")[held[2]].rank["held_until"] == 0)


def test_a_failed_answer_is_not_called_saved_and_is_kept_for_another_try(site, show):
    site.model("failing")
    page = show("failing")
    asked = question(page)
    refusal = {"status": 503, "json": {"error": "Kafka did not acknowledge the message"}}
    page.route("**/api/labels", lambda route: route.fulfill(**refusal))
    press(page, "1")
    expect(page.get_by_text("Not saved: Kafka did not acknowledge")).to_be_visible()
    assert question(page) == asked

    page.unroute("**/api/labels")
    page.reload()
    page.get_by_role("button", name="Try again").click()
    expect(page.locator("#unsaved")).to_be_empty()
    site.kept("failing", id=asked, label="healthy")

    # One whose reply was lost is found to have got in.
    asked = question(page)
    page.route("**/api/labels", lambda route: (route.fetch(), route.abort()), times=1)
    press(page, "2", then="Not saved")
    expect(page.locator(".outcome")).to_contain_text(re.compile("^Saved: .* as cavitation"))
    expect(page.locator("#unsaved")).to_be_empty()
    question(page, asked)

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
        suits_everyone(page)

    check(".heading h2", ".choice", ".nearest th")
    expect(page.get_by_role("button", name="Cannot tell")).to_be_in_viewport()
    page.get_by_role("link", name="Problems").tap()
    check(".charted strong")
    page.locator(".rows a").filter(has_text=MARKUP).first.tap()
    check(".problem .heading", ".origins")
    page.get_by_role("link", name="Events").tap()
    check(".rows strong", ".rows .tag")
    page.get_by_role("link").filter(has_text=MARKUP).first.tap()
    check(".event .heading")
    page.locator(".heading a").tap()
    check(".source .heading", ".source .rows")
    page.get_by_role("link", name="Fleet").tap()
    check(".sources th", ".fleet-map")
    expect(rows_of(page, "Sources").filter(has_text=MARKUP).get_by_text("Fault")).to_be_visible()
    assert page.locator(".scroller").evaluate("box => box.scrollWidth <= box.clientWidth")
    page.get_by_role("link", name="Model").tap()
    check(".mix ~ .legend", ".map + .legend", ".counted td")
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
            page = visit(f"http://127.0.0.1:{port}/plant/learn#page=label&model=proxied")
            asked = question(page)
            press(page, "4")
            site.kept("proxied", id=asked, label="blocked inlet")
        finally:
            proxy.terminate()


def test_the_chooser_names_the_model_on_show_and_takes_no_shortcut(site, show):
    site.model("first")
    site.model("second", source="pump-2", questions=2)
    page = show("second")
    question(page)
    chooser = page.get_by_label("Model", exact=True)
    chooser.focus()
    chooser.select_option("first")
    expect(page.get_by_role("heading", name="pump-7")).to_be_visible()
    press(page, "s", then="Skipped")
    expect(chooser).to_have_value("first")
    page.go_back()
    expect(page.get_by_role("heading", name="pump-2")).to_be_visible()
    expect(chooser).to_have_value("second")


def test_dead_letters_are_counted_by_their_own_cause(site, show):
    site.model("letters", questions=0)
    good = Pumps("letters").reading("", "pump-1", time.time())
    bad = [{"flow_m3h": "high"}] * 3 + [{"pressure_bar": "low"}] * 6
    examples = [{"model": "letters", "label": "x", "features": good["features"] | b} for b in bad]
    site.deployment.send("labels", examples)
    site.deployment.send("labels", [{"id": n, "model": "letters", "label": "x"} for n in range(30)])
    rows = rows_of(show("letters", "watch"), "Dead letters by cause")
    for cause, count in [("flow_m3h", "3"), ("pressure_bar", "6")]:
        expect(rows.filter(has_text=cause).locator(".figure")).to_have_text(count)
    expect(rows.filter(has_text="no query has id")).to_have_count(1)
    expect(rows.page.get_by_text(re.compile(r"(39|40) messages with 3 causes"))).to_be_visible()


def test_a_search_finds_a_time_as_shown_outlasts_a_reload_and_skips_no_row(site, show):
    starters = Pumps().starters(1_700_000_000, each=30)
    site.model("search", starters, questions=0)
    page = show("search", "past", timezone_id="Asia/Kolkata")
    rows = rows_of(page)
    page.get_by_role("searchbox").fill("healthy 2023-11-15 03:43:20")
    expect(rows).to_have_count(1)
    expect(rows).to_contain_text("2023-11-15 03:43:20")

    page.get_by_role("searchbox").fill("commissioning cavitation")
    page.reload()
    expect(page.get_by_role("searchbox")).to_have_value("commissioning cavitation")
    expect(page.get_by_text("1 to 25 of 30")).to_be_visible()
    ids = "names => names.map(name => name.title)"
    seen = rows.locator(".long bdi").evaluate_all(ids)
    for at in range(2):
        correct(rows.nth(at), "1")
        expect(rows.nth(at)).to_contain_text("healthySaved")
        site.kept("search", id=seen[at], label="healthy")
    page.get_by_role("button", name="Next").click()
    expect(page.get_by_text("26 to 30 of 30")).to_be_visible()
    seen += rows.locator(".long bdi").evaluate_all(ids)
    assert sorted(seen) == sorted(s["id"] for s in starters if s["label"] == "cavitation")


def test_twelve_classes_leave_a_phone_its_trend_and_their_words_whole(site, show):
    starters = Pumps().starters(time.time())
    for at, starter in enumerate(starters[8:]):
        starter["label"] += f" misalignment {at % 4}"
    site.model("twelve", starters, questions=1)
    page = show("twelve", **PHONE)
    question(page)
    assert page.locator(".answer").bounding_box()["height"] < 740 / 3
    lines = "names => names.map(name => name.getBoundingClientRect().height)"
    assert len(set(page.locator(".choice bdi").evaluate_all(lines))) == 1

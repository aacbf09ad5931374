"""Who did what, where each person has a token."""

import re

import pytest
from playwright.sync_api import expect

from tests.brokers.deployment import eventually
from tests.console.person import MARKUP, PHONE, correct, rows_of, suits_everyone
from tests.console.site import running_site, starters_with_a_slip

PEOPLE = f"""
[console]
token = "the-token-that-is-shared"
[console.people]
"{MARKUP}" = {{ token = "the-token-of-a-labeller" }}
visitor = {{ token = "the-token-of-a-viewer", role = "viewer" }}
"""


@pytest.fixture(scope="module")
def site(kafka, tmp_path_factory):
    with running_site(kafka, tmp_path_factory.mktemp("history"), toml=PEOPLE) as running:
        running.api.auth = "", "the-token-that-is-shared"
        running.model("pumps", starters_with_a_slip(), questions=0)
        yield running


def with_token(role):
    return {"http_credentials": {"username": "typed", "password": f"the-token-of-a-{role}"}}


def test_a_correction_is_shown_under_the_tokens_name_with_what_it_replaced(site, show):
    page = show("pumps", "past", filters={"search": "pump-9"}, **with_token("labeller"))
    expect(rows_of(page)).to_have_count(1)
    correct(rows_of(page), "1")
    site.kept("pumps", id="slip", label="healthy", labelled_by=MARKUP)

    page = show("pumps", "history", filters={"by": MARKUP}, **with_token("viewer"), **PHONE)
    rows = rows_of(page, "History")
    expect(rows).to_have_count(1)
    for text in (MARKUP, re.compile(r"pump-9, \d{4}-"), "healthy", "blocked inlet"):
        expect(rows).to_contain_text(text)
    expect(page.get_by_text("You are a viewer")).to_be_visible()
    suits_everyone(page)


def test_a_viewer_has_no_button_that_writes_and_can_sign_out(site, visit):
    host = site.urls[0].removeprefix("http://")
    page = visit(f"http://typed:the-token-of-a-viewer@{host}/#page=past&model=pumps")
    expect(rows_of(page)).to_have_count(25)
    expect(page.get_by_role("button", name=re.compile("Pin|Correct"))).to_have_count(0)
    for tab, text in ("Label", "It takes a labeller"), ("Rules", "None. Limits"):
        page.get_by_role("navigation").get_by_role("link", name=re.compile(f"^{tab}")).click()
        expect(page.get_by_text(text)).to_be_visible()
        expect(page.get_by_role("main").get_by_role("button")).to_have_count(0)
    page.get_by_role("navigation").get_by_role("link", name="Problems").click()
    page.locator(".rows a").first.click()
    expect(page.get_by_role("heading", name="Signals")).to_be_visible()
    expect(page.get_by_role("main").get_by_role("button")).to_have_text([r"[Previous", "]Next"])

    # Without the token, the browser waits for someone to type one.
    is_let_in = """wait => fetch(location.origin + '/api/me', {signal: AbortSignal.timeout(wait)})
        .then(reply => reply.ok, () => false)"""
    assert page.evaluate(is_let_in, 60_000)
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("heading", name="You are signed out")).to_be_visible()
    assert not page.evaluate(is_let_in, 2000)


def test_a_name_that_was_typed_gives_way_to_the_tokens(site):
    mute = {"model": "pumps", "source": "pump-7", "muted_until": "1h", "labelled_by": "other"}
    sent = site.api.post("/mutes", json=mute, auth=("", "the-token-of-a-labeller"))
    assert sent.is_success, sent.text
    # Kafka has it by now, but perhaps not the model.
    mutes = {"model": "pumps", "kind": "mute"}
    entries = eventually(lambda: site.api.get("/history", params=mutes).json()["entries"])
    assert [each["by"] for each in entries] == [MARKUP]

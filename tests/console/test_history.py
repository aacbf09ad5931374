"""Who did what, where each person has a token."""

import pytest
from playwright.sync_api import expect

from tests.brokers.deployment import eventually
from tests.console.person import MARKUP, PHONE, correct, rows_of, violations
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
    for text in (MARKUP, "slip", "healthy", "blocked inlet"):
        expect(rows).to_contain_text(text)
    expect(page.get_by_text("You are a viewer")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["viewport"]["width"]
    assert violations(page) == []


def test_a_name_that_was_typed_gives_way_to_the_tokens(site):
    mute = {"model": "pumps", "source": "pump-7", "muted_until": "1h", "labelled_by": "other"}
    sent = site.api.post("/mutes", json=mute, auth=("", "the-token-of-a-labeller"))
    assert sent.is_success, sent.text
    # Kafka has it by now, but perhaps not the model.
    mutes = {"model": "pumps", "kind": "mute"}
    entries = eventually(lambda: site.api.get("/history", params=mutes).json()["entries"])
    assert [each["by"] for each in entries] == [MARKUP]

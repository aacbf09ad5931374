import json
import os
import shutil
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.conftest import unavailable
from tests.console.person import address

PATIENCE_MS = 90_000


def origin_of(url):
    return f"http://{urlsplit(url).netloc.rpartition('@')[2]}"


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which(os.environ.get("CHROMIUM", "chromium"))):
        unavailable("the console's tests need `chromium` on PATH, or its path in CHROMIUM")
    expect.set_options(timeout=PATIENCE_MS)
    flags = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=flags)


@pytest.fixture
def visit(browser):
    """Opens an address as a new person would. No page may raise an error or leave its server."""
    contexts, faults = [], []

    def open_page(url, person="day shift", **options):
        """`person` is the name that the browser has from an earlier visit."""
        origin = origin_of(url)
        kept = [{"name": "siameseduo person", "value": json.dumps(person)}]
        storage = {"origins": [{"origin": origin, "localStorage": kept}]}
        contexts.append(browser.new_context(locale="en-GB", storage_state=storage, **options))
        page = contexts[-1].new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog.message))
        page.on("request", lambda sent: origin_of(sent.url) == origin or faults.append(sent.url))
        page.goto(url)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def show(site, visit):
    def open_page(model, page="label", worker=0, filters=(), **options):
        return visit(address(site, model, page, worker, **dict(filters)), **options)

    return open_page

"""What a person does at the console: look first, and then press."""

from urllib.parse import urlencode

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True}
MARKUP = "<script>alert(1)</script><img src=x onerror=alert(2)>"


def settled(page):
    page.wait_for_selector("body:not(.settling):has(.page):not(:has(.busy))")
    return page


def press(page, key, then=None):
    """`then` is a text that it brings."""
    page.locator("#ignored").evaluate("note => note.replaceChildren()")
    settled(page).keyboard.press(key)
    page.wait_for_selector(".armed", state="detached")  # a letter waits to see if a word follows
    if "just changed" in page.locator("#ignored").text_content():
        page.mouse.click(1, 1)
        press(page, key)
    if then:
        expect(page.locator(".outcome")).to_contain_text(then)


def question(page, other_than=None):
    """The id of the query on show, once the page will take an answer."""
    shown = page.locator("body:not(.settling) .label:not(.busy) [data-query]")
    expect(shown).not_to_have_attribute("data-query", other_than or "")
    return shown.get_attribute("data-query")


def drag(page, first, last, lane=0):
    """Between two shares of the time axis."""
    (plot := page.locator(".plot").nth(lane)).scroll_into_view_if_needed()
    box, height = page.locator(".surface").bounding_box(), plot.bounding_box()["y"] + 20
    page.mouse.move(box["x"] + first * box["width"], height)
    page.mouse.down()
    page.mouse.move(box["x"] + last * box["width"], height, steps=3)
    page.mouse.up()
    expect(page.get_by_role("heading", name="What was this time range?")).to_be_visible()


def rows_of(page, table="Past labels"):
    return page.get_by_role("group", name=table).locator("tbody tr")


def correct(row, key):
    row.get_by_role("button", name="Correct").click()
    press(row.page, key)


def lane_names(page):
    return page.locator(".lane .about bdi")


def suits_everyone(page):
    """Axe finds nothing, and nothing runs off the screen's side."""
    found = Axe().run(page).response["violations"]
    assert [(each["id"], each["nodes"][0]["html"]) for each in found] == []
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


def address(site, model, page="label", worker=0, **filters):
    return f"{site.urls[worker]}/#{urlencode({'page': page, 'model': model} | filters)}"

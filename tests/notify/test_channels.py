import logging
import re
from dataclasses import replace

import pytest

from siameseduo.errors import InputError, UnavailableError
from siameseduo.messages.outputs import EVENT_TYPES, Event, Signal
from siameseduo.notify.channels import channels_of
from siameseduo.notify.news import announced
from siameseduo.settings import load_settings
from tests.cli.commands import json_of
from tests.notify.webhook import SECRET, Webhook

SIGNALS = (Signal("io_wait", 41, 3, 0.5, 12345.6),)
EVENT = Event("e1", "hosts", "db-3", "opened", "anomaly", "Disk full", 0, 60, [], None, SIGNALS)
LINK = "https://console.example/#page=event&model=hosts&id=e1"


def channel(to="webhook", url="http://127.0.0.1:1", **route):
    routes = {"one": {"to": to, "url": url} | route}
    notify = {"console_url": "https://console.example/", "routes": routes}
    return channels_of(load_settings(notify=notify))[0]


def target(*arguments, **route):
    (only,) = channel(*arguments, **route).targets()
    return only


def send(target, events):
    """Each event as a problem of its own."""
    target.send(list(map(announced, events)))


@pytest.fixture
def hook():
    with Webhook() as hook:
        yield hook


@pytest.mark.parametrize(
    ("route", "wanted"),
    [
        ({}, True),
        ({"sources": ["web-*", "db-*"], "types": ["anomaly"], "classes": ["disk FULL"]}, True),
        ({"sources": ["db-1"]}, False),
        ({"sources": ["db-*"], "models": ["pumps"]}, False),
        ({"types": ["silent"]}, False),
        ({"classes": ["leak"]}, False),
        ({"min_severity": "critical"}, False),
    ],
)
def test_a_route_takes_what_all_its_lists_allow(route, wanted):
    assert channel(**route).wants(EVENT) is wanted


@pytest.mark.parametrize("type", EVENT_TYPES)
def test_a_route_can_choose_each_type_and_never_takes_a_notice(type):
    route, event = channel(types=[type]), replace(EVENT, type=type)
    by_severity = [replace(event, severity=each) for each in ("notice", "warning", "critical")]
    assert list(map(route.wants, by_severity)) == [False, True, True]


def test_a_webhook_gets_the_events_with_their_links(hook):
    send(target(url=f"http://{hook.address}"), [EVENT])
    (message,) = hook.received
    assert message["events"] == [EVENT.message() | {"url": LINK}]
    assert message["summary"] == "db-3: anomaly (Disk full) since 1970-01-01 00:00 UTC"


def test_links_go_through_the_consoles_proxy_unless_told_otherwise(hook):
    routes = {"one": {"to": "webhook", "url": f"http://{hook.address}"}}
    console = {"hosts": ["ops.example"], "path": "/duo", "token": "t" * 16}
    (route,) = channels_of(load_settings(notify={"routes": routes}, console=console))
    send(route.targets()[0], [EVENT])
    assert hook.received[0]["events"][0]["url"].startswith("https://ops.example/duo/#page=event")


def test_many_problems_make_one_message_for_people(hook):
    events = [replace(EVENT, id=f"e{n + 1}", source=f"db-{n}") for n in range(25)]
    send(target("apprise", f"json://{hook.address}"), events)
    (message,) = hook.received
    assert message["title"] == "25 problems: 25 opened"
    assert f"io_wait is 41, expected 0.5 to 12350\n{LINK}" in message["message"]
    assert message["message"].endswith("And 5 more: db-20, db-21, db-22, db-23, db-24")


@pytest.mark.parametrize(
    ("changes", "says"),
    [
        ({"type": "missing", "features": ["flow"]}, "flow has stopped coming"),
        ({"type": "frozen", "features": list("abcde")}, "c has stopped moving\nand 2 more signals"),
        (
            {"type": "limit", "signals": (Signal("disk", 93, None, None, None, limit=90),)},
            "disk is 93, above its limit of 90",
        ),
    ],
)
def test_people_read_what_is_wrong_for_each_type(hook, changes, says):
    send(target("apprise", f"json://{hook.address}"), [replace(EVENT, **changes)])
    assert says in hook.received[0]["message"]


def test_people_read_of_each_event_once_and_of_the_critical_first(hook):
    other, risen = replace(EVENT, id="e0", source="db-0"), replace(EVENT, severity="critical")
    people = target("apprise", f"json://{hook.address}")
    send(people, [other, EVENT, replace(risen, kind="updated")])
    send(people, [replace(risen, kind="updated")])
    send(people, [replace(risen, kind="closed", reason="recovered")])
    both, update, closing = hook.received
    assert both["title"] == "2 problems: 2 opened; 1 critical"
    assert both["message"].startswith("db-3: critical anomaly")
    assert both["message"].count("db-3") == 1
    assert "UTC, updated\nio_wait is 41" in update["message"]
    assert [each["type"] for each in (both, update, closing)] == ["failure", "failure", "success"]


def test_a_message_is_fitted_to_its_service_and_still_accounts_for_every_event(hook):
    """Mattermost takes 4,000 characters, with the title among them."""
    events = [replace(EVENT, id=f"e{n}", source=f"db-{n}", note="x" * 300) for n in range(30)]
    send(target("apprise", f"mmost://{hook.address}"), events)
    (text,) = [message["text"] for message in hook.received]
    assert 3000 < len(text) <= 4000
    assert set(re.findall(r"db-\d+", text)) == {event.source for event in events}


def test_a_name_can_mention_nobody_and_add_no_line(hook):
    name = "<!channel> @everyone [x](http://a)\r\nBcc: b"
    send(target("apprise", f"json://{hook.address}"), [replace(EVENT, source=name, note=name)])
    (message,) = hook.received
    for text in (message["title"], message["message"]):
        assert not [part for part in ("<!", "@e", "](", "\nBcc") if part in text]
        assert "everyone" in text


@pytest.mark.parametrize(("to", "scheme"), [("webhook", "http"), ("apprise", "json")])
def test_a_refusal_raises_and_no_secret_shows(hook, caplog, to, scheme):
    caplog.set_level(logging.DEBUG)
    hook.refuses = lambda: True
    with pytest.raises(UnavailableError) as raised:
        send(target(to, f"{scheme}://{hook.address}"), [EVENT])
    assert SECRET not in f"{raised.value} {caplog.text}"


@pytest.mark.parametrize(
    ("route", "cause"),
    [
        ({"url": f"htp://{SECRET}"}, "not an http"),
        ({"to": "apprise", "url": f"slak://{SECRET}"}, "that Apprise knows"),
        ({"types": ["anomoly"]}, "notify.routes.one.types"),
        ({"url": None}, "needs url"),
        ({"hours": "8-18"}, "as in 08:00-18:00"),
        ({"hours": "08:00-08:00"}, "two different times"),
        ({"hours": "08:00-18:00"}, "needs timezone"),
        ({"digest": "daily"}, "as in 08:00 or mon 08:00"),
        ({"digest": "08:00", "to": "alertmanager"}, "goes to a webhook or to apprise"),
        ({"digest": "08:00", "types": ["drift"]}, "only by models and sources"),
    ],
)
def test_a_mistake_is_named(route, cause):
    with pytest.raises(InputError, match=cause) as raised:
        channel(**route)
    assert SECRET not in str(raised.value)


def test_notify_test_opens_and_closes_an_event_and_says_what_failed(hook, tmp_path):
    (config := tmp_path / "settings.toml").write_text(hook.settings)
    assert json_of("notify", "test", "--config", config) == {"routes": {"hook": "sent"}}
    assert [each["events"][0]["kind"] for each in hook.received] == ["opened", "closed"]
    with pytest.raises(InputError, match="the routes are hook"):
        json_of("notify", "test", "hok", "--config", config)
    hook.refuses = lambda: True
    with pytest.raises(UnavailableError, match="could not send by hook"):
        json_of("notify", "test", "--config", config)

"""Delivery to real servers that have limits, on a clock that the test moves."""

import json
import time
from collections import Counter
from dataclasses import replace
from email.utils import formatdate

import pytest

from siameseduo.notify.backlog import Backlog
from siameseduo.notify.news import announced
from tests.notify.test_channels import EVENT, target
from tests.notify.test_news import new_desk
from tests.notify.webhook import Webhook


def events(count, first=0):
    return [replace(EVENT, id=f"e{n}", source=f"db-{n}") for n in range(first, first + count)]


class Delivery:
    def __init__(self, hook):
        self.hook, self.counts = hook, Counter()
        webhook = target(url=f"http://{hook.address}")
        self.backlog = Backlog("hook", webhook, lambda key, n: self.counts.update({key: n}))

    def at(self, now, new=()):
        """Gives the ids that the webhook has accepted so far."""
        self.backlog.add(list(map(announced, new)))
        self.backlog.deliver(lambda: now)
        return [event["id"] for message in self.hook.received for event in message["events"]]


@pytest.fixture
def hook():
    with Webhook() as hook:
        yield hook


def test_one_refused_event_is_set_aside_and_holds_up_no_other(hook, caplog):
    hook.status_for = lambda body: 400 if b'"db-7"' in body else 200
    delivery = Delivery(hook)
    assert delivery.at(0, events(201)) == [f"e{n}" for n in range(201) if n != 7]
    assert (len(delivery.backlog), +delivery.counts) == (0, {"sent": 200, "refused": 1})
    assert "opened event e7 of 'db-7' in model 'hosts': it answered 400" in caplog.text


def test_an_event_is_not_lost_for_a_refused_source_that_its_problem_names(hook):
    hook.status_for = lambda body: 400 if b'"db-1"' in body else 200
    delivery, desk = Delivery(hook), new_desk()
    for event in events(3):
        desk.add(replace(event, problem="p"), 0)
    delivery.backlog.add(desk.take(10))
    assert delivery.at(10) == ["e0", "e2"]


def test_a_message_that_is_too_large_is_split(hook):
    hook.status_for = lambda body: 413 if len(body) > 100_000 else 200
    assert Delivery(hook).at(0, events(2001)) == [f"e{n}" for n in range(2001)]
    assert max(len(json.dumps(message)) for message in hook.received) > 50_000


def test_a_webhook_that_refuses_everything_loses_nothing(hook):
    hook.status_for = lambda body: 400
    delivery = Delivery(hook)
    assert delivery.at(0, events(3)) == delivery.at(60, events(2, 3)) == []
    assert delivery.backlog.failures == 2
    hook.status_for = lambda body: 200
    assert delivery.at(120, events(1, 5)) == [f"e{n}" for n in range(6)]
    assert (delivery.backlog.failures, delivery.counts["refused"]) == (0, 0)


def test_an_event_that_is_refused_alone_is_set_aside_once_another_is_taken(hook):
    hook.status_for = lambda body: 400 if b'"db-0"' in body else 200
    delivery = Delivery(hook)
    assert (delivery.at(0, events(1)), len(delivery.backlog)) == ([], 1)
    assert (delivery.at(0.1, events(1, 1)), len(delivery.backlog)) == (["e1"], 0)


@pytest.mark.parametrize("status", [401, 404, 500])
def test_a_fault_of_the_route_is_tried_again_whole(hook, status):
    hook.status_for = lambda body: status
    delivery = Delivery(hook)
    delivery.at(600, events(4))
    for now in range(630, 900, 30):
        delivery.at(now)
    assert (hook.requests, +delivery.counts) == (10, {"failed": 10})
    hook.status_for = lambda body: 200
    assert len(delivery.at(900)) == 4


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_is_honoured(hook, as_date):
    hook.status_for = lambda body: 429
    hook.headers = {"Retry-After": formatdate(time.time() + 120, usegmt=True) if as_date else "120"}
    delivery = Delivery(hook)
    delivery.at(0, events(1))
    hook.status_for = lambda body: 200
    assert (delivery.at(100, events(600, 1)), hook.requests) == ([], 1)
    assert len(delivery.at(121)) == 601

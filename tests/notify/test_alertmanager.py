"""Against a real Alertmanager: one alert for each open event, and none that is stale."""

import time
from dataclasses import replace

import httpx
import pytest

from siameseduo.errors import UnavailableError
from siameseduo.messages.outputs import Event
from siameseduo.notify.alertmanager import Alertmanager
from siameseduo.times import format_time, parse_time
from tests.brokers.deployment import eventually
from tests.brokers.jars import free_port
from tests.notify.alertmanager import firing, running_alertmanager
from tests.notify.test_channels import send, target
from tests.notify.webhook import Webhook

OPENED = Event("e1", "hosts", "db-3", "opened", "drift", None, time.time() - 3600, 0, [])
RISEN = replace(OPENED, kind="updated", severity="critical")
CLOSED = replace(OPENED, kind="closed", reason="recovered")


@pytest.fixture
def url(tmp_path):
    with running_alertmanager(tmp_path) as url:
        yield url


def labels(url, name="severity"):
    return sorted(alert["labels"].get(name) for alert in firing(url))


def test_an_event_stays_one_alert_as_it_rises_gets_a_name_and_is_moved(url):
    """Each message comes from a new sender, as after a takeover."""
    send(target("alertmanager", url), [OPENED])
    assert labels(url) == ["warning"]
    send(target("alertmanager", url), [RISEN])
    assert labels(url) == ["critical"]
    send(target("alertmanager", url), [OPENED])  # sent again, late
    assert labels(url) == ["critical"]
    before = firing(url)[0]["fingerprint"]
    send(target("alertmanager", url), [named := replace(RISEN, label="leak")])
    (alert,) = firing(url)
    assert (alert["fingerprint"], "(leak)" in alert["annotations"]["summary"]) == (before, True)
    send(target("alertmanager", url), [replace(named, problem="p2")])
    assert labels(url, "problem") == ["p2"]
    send(target("alertmanager", url), [replace(named, kind="closed")])
    assert firing(url) == []


@pytest.mark.parametrize("source", ["db-3", ""])
def test_an_alert_that_is_sent_again_goes_on_firing(url, source):
    for _ in range(2):
        send(target("alertmanager", url), [replace(OPENED, source=source)])
        assert labels(url) == ["warning"]


@pytest.mark.parametrize(("event", "left"), [(OPENED, ["warning"]), (CLOSED, [])])
def test_an_alert_from_before_there_were_severities_is_taken_over(url, event, left):
    old = {"alertname": "SiameseduoEvent", "deployment": "siameseduo", "event": "e1"}
    other = old | {"deployment": "other", "severity": "theirs"}
    alerts = [{"labels": own, "endsAt": format_time(time.time() + 1e5)} for own in (old, other)]
    for alert in alerts:
        alert["startsAt"] = format_time(OPENED.since)
    httpx.post(f"{url}/api/v2/alerts", json=alerts, trust_env=False).raise_for_status()
    send(target("alertmanager", url), [event])
    assert labels(url) == ["theirs", *left]


@pytest.mark.parametrize("ahead", [2, 3600, -30 * 86_400])
def test_the_workers_clock_makes_no_difference(url, monkeypatch, ahead):
    real = time.time
    monkeypatch.setattr(time, "time", lambda: real() + ahead)
    send(target("alertmanager", url), [replace(OPENED, since=time.time())])
    assert labels(url) == ["warning"]
    send(target("alertmanager", url), [replace(CLOSED, since=time.time())])
    assert firing(url) == []


def test_someone_hears_of_an_event_that_opened_and_closed_in_one_batch(tmp_path):
    with Webhook() as pager:
        receiver = f"{{name: pager, webhook_configs: [{{url: 'http://{pager.address}'}}]}}"
        config = f"route: {{receiver: pager, group_wait: 1s}}\nreceivers: [{receiver}]"
        with running_alertmanager(tmp_path, config) as url:
            sender = target("alertmanager", url)
            send(sender, [OPENED, CLOSED])
            send(sender, [OPENED, CLOSED])  # neither a repeat nor a refresh cuts it short
            sender.update([], closed={"e1"})
            (alert,) = firing(url)
            assert 300 < parse_time(alert["endsAt"]) - time.time() < 400
            (heard,) = eventually(lambda: pager.received)[0]["alerts"]
    assert heard["status"] == "firing"
    assert heard["annotations"]["summary"].endswith("has closed: recovered")


def test_a_batch_that_repeats_an_opening_and_closes_it_resolves_at_once(url):
    send(target("alertmanager", url), [OPENED])
    send(target("alertmanager", url), [OPENED, CLOSED])
    assert firing(url) == []


def test_each_replica_is_told_and_one_that_missed_a_closing_is_told_again(url, tmp_path):
    still_open = replace(OPENED, id="e2")
    with running_alertmanager(tmp_path / "second") as second:
        both = target("alertmanager", f"{url}, {second}")
        send(both, [OPENED, still_open])
        cut_off = target("alertmanager", f"http://127.0.0.1:{free_port()} {url}")
        send(cut_off, [CLOSED])
        assert (labels(url, "event"), labels(second, "event")) == (["e2"], ["e1", "e2"])
        both.update([], closed={"e1"})
        assert labels(url, "event") == labels(second, "event") == ["e2"]


def test_it_fails_only_if_no_replica_accepts():
    nowhere = [f"http://127.0.0.1:{free_port()}" for _ in range(2)]
    with pytest.raises(UnavailableError, match="no answer"):
        send(Alertmanager(nowhere, "siameseduo", ""), [OPENED])


def test_a_proxy_that_lets_only_posts_through_still_gets_alerts():
    with Webhook() as proxy:
        send(target("alertmanager", f"http://{proxy.address}"), [RISEN])
    assert proxy.received[0][0]["labels"]["severity"] == "critical"

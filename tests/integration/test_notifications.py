"""From readings to a real Alertmanager and a webhook."""

import pytest

from tests.brokers.deployment import eventually
from tests.integration.test_sources import prepare, send
from tests.monitor.pumps import START, readings
from tests.notify.alertmanager import firing as firing_in
from tests.notify.alertmanager import running_alertmanager
from tests.notify.webhook import SECRET, Webhook


@pytest.fixture
def alertmanager(tmp_path):
    with running_alertmanager(tmp_path) as url:
        yield url


def test_two_faults_fire_through_a_killed_worker_and_resolve_one_by_one(deployment, alertmanager):
    def firing():
        return {alert["labels"]["source"]: alert for alert in firing_in(alertmanager)}

    route = (
        f'[notify]\nwait = 0\n[notify.routes.pager]\nto = "alertmanager"\nurl = "{alertmanager}"'
    )
    prepare(deployment, f"session_timeout = 6\n{route}")
    worker = deployment.start_worker().ready()
    send(deployment, readings("a" * 100, source="pump-1") + readings("b" * 100, 50, "pump-2"))
    first = eventually(lambda: len(found := firing()) == 2 and found)
    opened = {event["source"]: event for event in deployment.messages("events", 2)}
    assert first["pump-2"]["labels"]["class"] == "b"
    assert first["pump-2"]["generatorURL"].endswith(f"id={opened['pump-2']['id']}")

    worker.kill()
    send(deployment, readings("." * 100, 100, "pump-1") + readings("b" * 100, 150, "pump-2"))
    assert firing().keys() == {"pump-1", "pump-2"}
    deployment.start_worker()

    def only_the_second():
        now = firing()
        assert now["pump-2"]["fingerprint"] == first["pump-2"]["fingerprint"]
        return now.keys() == {"pump-2"}

    eventually(only_the_second)
    # A worker sends again what is open, and must not revive the first as it does so.
    sent = firing()["pump-2"]["updatedAt"]
    eventually(lambda: firing()["pump-2"]["updatedAt"] != sent)
    assert only_the_second()
    send(deployment, readings("." * 100, 250, "pump-2"))
    eventually(lambda: not firing())


def test_an_event_that_gets_worse_is_one_alert_throughout(deployment, alertmanager):
    def report(first, value):
        send(deployment, [("db-3", START + first + n, {"disk": value + n / 99}) for n in range(9)])

    def severities():
        return [alert["labels"]["severity"] for alert in firing_in(alertmanager)]

    rules = "".join(
        f'[[rules]]\nsignals = ["disk"]\nabove = {above}\nhold = 0\nseverity = "{severity}"\n'
        for above, severity in ((80, "warning"), (90, "critical"))
    )
    with Webhook() as hook:
        route = f'[notify.routes.pager]\nto = "alertmanager"\nurl = "{alertmanager}"'
        deployment.configure(f"clear = 0\n{rules}{hook.settings}{route}").create_topics()
        worker = deployment.start_worker().ready()
        report(0, 85)
        eventually(lambda: severities() == ["warning"])
        report(10, 95)
        eventually(lambda: severities() == ["critical"])
        eventually(lambda: worker.metric('critical_events{model="default",type="limit"}'))
        for first in range(20, 4000, 200):
            report(first, 40)
        eventually(lambda: not severities())

        def told():
            return [(e["kind"], e["severity"]) for each in hook.received for e in each["events"]]

        eventually(lambda: ("closed", "critical") in told())
        assert told() == [("opened", "warning"), ("updated", "critical"), ("closed", "critical")]


def test_a_route_that_is_down_holds_up_nothing_and_then_gets_one_message(deployment):
    with Webhook(refuses=lambda: True) as down, Webhook() as up:
        other = (
            f'[notify.routes.one]\nto = "webhook"\nurl = "http://{up.address}"\nsources = ["p3"]'
        )
        prepare(deployment, down.settings + other)
        worker = deployment.start_worker(environment={"SIAMESEDUO_LOG_LEVEL": "debug"}).ready()
        send(deployment, [each for n in range(8) for each in readings("a" * 70, source=f"p{n}")])
        deployment.messages("events", 8)
        assert [event["source"] for event in eventually(lambda: up.received)[0]["events"]] == ["p3"]
        eventually(lambda: worker.metric('notifications_total{outcome="failed",route="hook"}'))
        assert worker.metric('route_failing{route="hook"}') == 1
        assert worker.metric('route_failing{route="one"}') == 0
        assert worker.stop() == 0
        assert "it answered 503" in worker.log
        assert SECRET not in worker.log

        down.refuses = lambda: False
        deployment.start_worker()
        assert eventually(lambda: down.received)[0]["summary"] == "Events on 8 sources: 8 opened"
        assert len(up.received) == 1

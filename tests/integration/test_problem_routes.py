"""From the readings of many sources to one page, and the messages that page for nothing."""

import time
from contextlib import ExitStack, closing

from siameseduo.events.kept import KEPT
from siameseduo.kafka.cluster import clients
from siameseduo.kafka.state.chunks import read_state, store_own
from siameseduo.notify.sender import DIGESTED, group_of
from tests.brokers.deployment import eventually
from tests.integration.test_sources import send
from tests.notify.alertmanager import firing, running_alertmanager
from tests.notify.webhook import Webhook

DAY = 86_400
RULES = "".join(
    f'[[rules]]\nsignals = ["{signal}"]\nabove = 90\nhold = 0\n' for signal in ("latency", "disk")
)


def route(name, to, url, more=""):
    return f'[notify.routes.{name}]\nto = "{to}"\nurl = "{url}"\n{more}\n'


def route_in(name, hook):
    prefix = f"SIAMESEDUO_NOTIFY__ROUTES__{name}__"
    return {f"{prefix}TO": "webhook", f"{prefix}URL": f"http://{hook.address}"}


def acknowledged(deployment):
    parts = read_state(deployment.settings).models["default"]
    return [kept for kept in KEPT.all_in(parts).values() if kept.acknowledged]


def readings(sources, signal, value, start, count=3, step=1):
    return [
        (source, start + step * n, {signal: value + n / 99})
        for n in range(count)
        for source in sources
    ]


def news(hook):
    return [(p["kind"], p["source_count"]) for each in hook.received for p in each["problems"]]


def test_forty_sources_are_one_message_on_each_route_through_a_kill(deployment, tmp_path):
    webs, start = [f"web-{n}" for n in range(40)], time.time() - DAY
    with Webhook() as hook, Webhook() as chat, Webhook() as pager, ExitStack() as more:
        receiver = f"{{name: pager, webhook_configs: [{{url: 'http://{pager.address}'}}]}}"
        grouping = "{receiver: pager, group_by: [problem], group_wait: 1s}"
        config = f"route: {grouping}\nreceivers: [{receiver}]"
        with running_alertmanager(tmp_path / "alertmanager", config) as alertmanager:
            deployment.configure(
                f"session_timeout = 6\nclear = 0\n{RULES}[notify]\nwait = 5\n"
                + route("hook", "webhook", f"http://{hook.address}")
                + route("chat", "apprise", f"json://{chat.address}")
                + route("pager", "alertmanager", alertmanager)
            ).create_topics()
            # Each worker also has a route that the other lacks.
            own = {name: more.enter_context(Webhook()) for name in "AB"}
            workers = [deployment.start_worker(environment=route_in(*each)) for each in own.items()]
            for worker in workers:
                worker.ready()
            trouble = readings(webs, "latency", 95, start) + readings(["db"], "disk", 95, start)
            send(deployment, trouble)
            eventually(lambda: sum(count for _, count in news(hook)) >= 41 and chat.received)
            for each in (hook, *own.values()):
                eventually(lambda each=each: sum(count for _, count in news(each)) >= 41)
                assert sorted(news(each)) == [("opened", 1), ("opened", 40)]
            eventually(lambda: len(firing(alertmanager)) == 41 and len(pager.received) >= 2)
            assert len({alert["labels"]["problem"] for alert in firing(alertmanager)}) == 2
            assert len(pager.received) == 2

            sent = 'notifications_total{outcome="sent",route="chat"}'
            (on_duty,) = eventually(lambda: [each for each in workers if each.metric(sent)])
            eventually(lambda: not unsent(deployment, "hook") and not unsent(deployment, "chat"))
            on_duty.kill()
            (forty,) = [p for m in hook.received for p in m["problems"] if p["source_count"] == 40]
            acknowledging = deployment.run("problems", "ack", forty["id"])
            assert acknowledging.returncode == 0, acknowledging.stderr
            eventually(lambda: len(acknowledged(deployment)) == 40)
            late = readings(["web-40"], "latency", 95, start + 5)
            send(deployment, late + readings([*webs, "web-40"], "latency", 40, start + 60, 20, 200))
            eventually(lambda: ("closed", 41) in news(hook) and len(chat.received) >= 2)
    assert sorted(news(hook)) == [("closed", 41), ("opened", 1), ("opened", 40)]
    assert chat.received[0]["title"] == "2 problems: 2 opened"
    (closing,) = chat.received[1:]
    assert closing["title"].startswith("latency up on 41 of 41 web sources")
    assert closing["title"].endswith("has closed: recovered")


def unsent(deployment, route):
    """Whether the route has yet to commit its offset past some event."""
    options = {"group.id": group_of(deployment.settings, route)}
    with closing(clients.consumer(deployment.settings, options)) as group:
        spans = clients.unread_spans(group, deployment.topics.events)
    return any(r.offset in spans[r.topic, r.partition] for r in deployment.records("events"))


def test_a_first_start_sums_up_the_past_but_a_backlog_pages_and_a_late_digest_comes(deployment):
    def spell(source, start):
        return readings([source], "disk", 95, start) + readings(
            [source], "disk", 40, start + 60, 20, 10
        )

    now = time.time()
    with Webhook() as hook, Webhook() as mail:
        deployment.configure(
            f'clear = 0\n{RULES}[notify]\nwait = 1\ntimezone = "UTC"\n'
            + route("hook", "webhook", f"http://{hook.address}")
            + route("mail", "apprise", f"json://{mail.address}", 'digest = "08:00"')
        ).create_topics()
        old = [each for n in range(5) for each in spell(f"db-{n}", now - (9 - n) * DAY)]
        send(deployment, old + readings(["still-full"], "disk", 95, now - DAY))
        worker = deployment.start_worker()
        summary = eventually(lambda: [each for each in hook.received if "report" in each])[0]
        assert summary["summary"] == "The old readings had 5 problems"
        eventually(lambda: news(hook))
        assert {e["source"] for each in hook.received for e in each["events"]} == {"still-full"}
        assert worker.stop() == 0

        # While no worker runs, a fault comes and goes, and so does the time for a digest.
        send(deployment, spell("db-9", time.time() - 300))
        store_own(deployment.settings, DIGESTED + "mail", {"until": now - 2 * DAY})
        deployment.start_worker()
        eventually(lambda: "db-9" in str(hook.received[-1]["problems"]))
        digest = eventually(lambda: mail.received)[-1]
    assert (digest["title"].startswith("Digest since"), digest["type"]) == (True, "info")
    assert "- still-full: " in digest["message"].partition("Least healthy")[2]

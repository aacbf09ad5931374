"""A sender on a real broker, with no worker."""

from collections import Counter
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from siameseduo.console.state.view import View
from siameseduo.kafka.state.follower import StateFollower
from siameseduo.notify.channels import channels_of
from siameseduo.notify.sender import EventSender
from tests.brokers.deployment import eventually
from tests.notify.alertmanager import firing, running_alertmanager
from tests.notify.test_channels import EVENT
from tests.notify.webhook import Webhook


@contextmanager
def sending(deployment, counts):
    settings = deployment.settings
    (channel,) = channels_of(settings)
    (follower := StateFollower(settings)).start()
    assert follower.wait_for(lambda: follower.caught_up, 60)
    sender = EventSender(
        settings, channel, View(follower), lambda: True, lambda key, n: counts.update({key: n})
    )
    sender.start()
    try:
        yield sender
    finally:
        sender.stopping.set()
        sender.join()
        follower.close()


def test_a_service_that_is_down_neither_holds_up_nor_repeats_another_and_loses_nothing(deployment):
    def send(source):
        deployment.send("events", [replace(EVENT, id=source, source=source).message()])

    def told(hook):
        return [message["title"].partition(":")[0] for message in hook.received]

    with Webhook(refuses=lambda: True) as down, Webhook() as up:
        route = f'to = "apprise"\nurl = "json://{down.address}, json://{up.address}"'
        deployment.configure(f"[notify]\nwait = 0\n[notify.routes.chat]\n{route}").create_topics()
        with sending(deployment, counts := Counter()) as sender:
            send("db-1")
            eventually(lambda: counts["failed"] >= 2)
            send("db-2")
            eventually(lambda: "db-2" in told(up))
            assert (told(up), sender.is_failing) == (["db-1", "db-2"], True)

        down.refuses = lambda: False
        with sending(deployment, counts):  # another worker's
            assert eventually(lambda: told(down)) == ["2 problems"]


def test_what_waits_for_the_morning_comes_then_from_another_worker(deployment):
    def configure(first_hour):
        start, end = (datetime.now(UTC) + timedelta(hours=first_hour + n) for n in (0, 2))
        route = (
            f'to = "webhook"\nurl = "http://{hook.address}"\nhours = "{start:%H:%M}-{end:%H:%M}"'
        )
        deployment.configure(f'[notify]\nwait = 0\ntimezone = "UTC"\n[notify.routes.a]\n{route}')

    with Webhook() as hook:
        configure(first_hour=5)
        deployment.create_topics()
        with sending(deployment, Counter()) as night:
            told = [replace(EVENT, id="a"), replace(EVENT, id="a", kind="closed"), EVENT]
            deployment.send("events", [each.message() for each in told], key="db-3")
            eventually(lambda: len(getattr(night, "_desk", ())) == 3)
        assert hook.received == []

        configure(first_hour=-1)
        with sending(deployment, Counter()):
            (message,) = eventually(lambda: hook.received)
    assert [(each["id"], each["kind"]) for each in message["problems"]] == [
        ("a", "closed"),
        ("e1", "opened"),
    ]


def test_the_next_sender_repeats_a_closing_to_the_alertmanager_that_missed_it(deployment, tmp_path):
    def configure(*urls):
        route = f'to = "alertmanager"\nurl = "{", ".join(urls)}"'
        return deployment.configure(f"[notify]\nwait = 0\n[notify.routes.pager]\n{route}")

    with running_alertmanager(tmp_path / "a") as one, running_alertmanager(tmp_path / "b") as two:
        with sending(configure(one, two).create_topics(), Counter()):
            deployment.send("events", [EVENT.message()], key="db-3")
            eventually(lambda: firing(one) and firing(two))
        with sending(configure(one), Counter()):
            deployment.send("events", [replace(EVENT, kind="closed").message()], key="db-3")
            eventually(lambda: not firing(one))
        assert firing(two)
        with sending(configure(one, two), Counter()):
            eventually(lambda: not firing(two))

"""A sender on a real broker, with no worker."""

from collections import Counter
from contextlib import contextmanager
from dataclasses import replace

from siameseduo.notify.channels import channels_of
from siameseduo.notify.sender import Sender
from tests.brokers.deployment import eventually
from tests.notify.test_channels import EVENT
from tests.notify.webhook import Webhook


@contextmanager
def sending(deployment, counts):
    settings = deployment.settings
    (channel,) = channels_of(settings)
    sender = Sender(settings, channel, lambda: True, list, lambda key, n: counts.update({key: n}))
    sender.start()
    try:
        yield sender
    finally:
        sender.stopping.set()
        sender.join()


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
            assert eventually(lambda: told(down)) == ["Events on 2 sources"]

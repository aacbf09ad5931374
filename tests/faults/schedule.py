"""The faults, and a seeded order for them. Most return at once, so that they overlap."""

import random
import signal
import threading
import time
from functools import partial

from confluent_kafka import KafkaException
from confluent_kafka.admin import NewPartitions

from siameseduo.kafka import clients
from tests.faults import revisions
from tests.faults.load import MODELS

SCORE_STEPS = ("fetched", "scored", "acknowledged")
COMMIT_STEPS = ("trained", "state written", "position written", "committed", "queries sent")
_PATIENCE = 60


class Faults:
    def __init__(self, settings, broker, crew, load, recorder, seed):
        self._settings, self._broker, self._crew = settings, broker, crew
        self._load, self._recorder, self._random = load, recorder, random.Random(seed)
        orders = [f"kill at {step}" for step in SCORE_STEPS + COMMIT_STEPS]
        orders += [f"freeze at {step}" for step in COMMIT_STEPS[:3]]
        self.kinds = {order: partial(self._order, order) for order in orders} | {
            "kill": partial(self._signal, signal.SIGKILL),
            "freeze": partial(self._signal, signal.SIGSTOP),
            "leave": partial(self._signal, signal.SIGTERM, absence=8),
            "join": self._join,
            "kill the broker": self._kill_broker,
            "cut connections": partial(self._network, lambda proxy, _: proxy.cut()),
            "stall connections": partial(self._network, lambda proxy, wait: proxy.stall(wait)),
            "lose replies": partial(self._network, _lose_replies),
            "add a partition": self._add_partition,
            "storm of bad messages": self._storm,
            "training raises once": partial(self._order, "raise once"),
            "training raises": partial(self._poison, "raises"),
            "training gives NaN": partial(self._poison, "nan"),
            "training kills the worker": partial(self._poison, "fatal"),
            "promote, with a kill at each step": partial(self._revise, revisions.promote),
            "roll back, with a kill at each step": partial(self._revise, revisions.roll_back),
        }

    def inject(self, count, gap):
        """Yields each fault's name once it has happened. Every kind comes before any repeats."""
        while count:
            for name in self._random.sample(list(self.kinds), len(self.kinds)):
                time.sleep(self._random.uniform(0, 2 * gap))
                if count and self.kinds[name](random.Random(self._random.random())):
                    count -= 1
                    yield name
                if not count:
                    return

    def _victim(self, chance):
        running = self._crew.running()
        return running and chance.choice(running)

    def _signal(self, number, chance, absence=0):
        if seat := self._victim(chance):
            seat.vacant_until = max(seat.vacant_until, time.monotonic() + absence)
            seat.send(number)
        return seat

    def _network(self, harm, chance):
        if seat := self._victim(chance):
            harm(seat.proxy, chance.uniform(0.5, 3) * self._settings.session_timeout)
        return seat

    def _order(self, order, chance):
        file, deadline = self._crew.orders / order, time.monotonic() + _PATIENCE
        file.touch()
        while file.exists() and time.monotonic() < deadline:
            time.sleep(0.1)
        try:
            file.unlink()
        except FileNotFoundError:
            return True
        return False

    def _join(self, chance):
        seat = self._crew.seats[-1]
        is_new = not seat.process
        seat.vacant_until, seat.leaves_at = 0, time.monotonic() + chance.uniform(5, 15)
        return is_new

    def _kill_broker(self, chance):
        self._broker.kill()
        self._broker.start()
        return True

    def _add_partition(self, chance):
        topic = self._settings.topics.readings
        try:
            admin = clients.connect(self._settings)
            count = len(clients.partition_numbers(admin, topic)) + 1
            admin.create_partitions([NewPartitions(topic, count)])[topic].result()
        except (KafkaException, clients.BrokerError):  # the broker is still coming back
            return False
        self._recorder.follow([topic], range(count))
        return True

    def _revise(self, command, chance):
        kill = partial(self._signal, signal.SIGKILL, chance)
        try:
            store = revisions.InterruptedStore(self._settings, kill)
            command(store, chance.choice(("pumps", "pumps", "paper")), chance.randrange(1, 1000))
        except (KafkaException, clients.BrokerError):  # the broker is still coming back
            return False
        return True

    def _storm(self, chance):
        self._load.storm()
        return True

    def _poison(self, poison, chance):
        self._load.example(chance.choice(MODELS), poison)
        return True


def _lose_replies(proxy, seconds):
    """The broker does as it is asked, and the worker never hears so."""
    proxy.stall(seconds / 2, ["replies"])
    cutting = threading.Timer(0.45 * seconds, proxy.cut)
    cutting.daemon = True
    cutting.start()

"""The faults, and a seeded order for them. Most return at once, so that they overlap."""

import random
import re
import signal
import threading
import time
from functools import partial

from confluent_kafka import KafkaException
from confluent_kafka.admin import NewPartitions

from siameseduo.kafka.cluster import clients
from tests.faults import revisions
from tests.faults.cluster import ROLES
from tests.faults.load import MODELS

SCORE_STEPS = ("fetched", "scored", "acknowledged")
COMMIT_STEPS = ("trained", "state written", "position written", "committed", "queries sent")
COPY_STEPS = ("copies written", "copies committed")
_PATIENCE = 60


class Faults:
    def __init__(self, settings, cluster, crew, load, seed):
        self._settings, self._cluster, self._crew = settings, cluster, crew
        self._load, self._random = load, random.Random(seed)
        orders = [f"kill at {step}" for step in SCORE_STEPS + COMMIT_STEPS + COPY_STEPS]
        orders += [f"freeze at {step}" for step in COMMIT_STEPS[:3] + COPY_STEPS[:1]]
        # Sources would move among the partitions of the repartition topic, as keys do.
        others = list(settings.topics.model_dump(exclude={"readings", "repartition"}).values())
        self.kinds = {order: partial(self._order, order) for order in orders} | {
            "kill": partial(self._signal, signal.SIGKILL),
            "freeze": partial(self._signal, signal.SIGSTOP),
            "leave": partial(self._signal, signal.SIGTERM, absence=8),
            "join": self._join,
            "cut connections": partial(self._network, lambda proxy, _: proxy.cut()),
            "stall connections": partial(self._network, lambda proxy, wait: proxy.stall(wait)),
            "lose replies": partial(self._network, _lose_replies),
            "cut off from one broker": partial(self._cut_off, 1),
            "cut off from two brokers": partial(self._cut_off, 2),
            "fill a quota": lambda chance: cluster.fill_quota(settings, chance),
            "add a readings partition": partial(self._add_partition, [settings.topics.readings]),
            "add another partition": partial(self._add_partition, others),
            "storm of bad messages": self._storm,
            "training raises once": partial(self._order, "raise once"),
            "training raises": partial(self._poison, "raises"),
            "training gives NaN": partial(self._poison, "nan"),
            "training kills the worker": partial(self._poison, "fatal"),
            "promote, with a kill at each step": partial(self._revise, revisions.promote),
            "roll back, with a kill at each step": partial(self._revise, revisions.roll_back),
        }
        for role in ROLES:
            self.kinds[f"kill {role}"] = partial(self._harm_broker, cluster.kill, role)
            self.kinds[f"pause {role}"] = partial(self._harm_broker, cluster.pause, role)

    def inject(self, count, gap, only=""):
        """Yields each fault's name once it has happened. Every kind comes before any repeats."""
        names = [name for name in self.kinds if re.search(only, name)]
        assert names, f"no fault matches {only!r}"
        while count:
            for name in self._random.sample(names, len(names)):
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
            seconds = chance.uniform(0.5, 3) * self._settings.session_timeout
            for proxy in seat.proxies:
                harm(proxy, seconds)
        return seat

    def _cut_off(self, brokers, chance):
        """Its connections to them are refused, or hang."""
        if seat := self._victim(chance):
            seconds = chance.uniform(1, 5) * self._settings.session_timeout
            for proxy in chance.sample(seat.proxies, brokers):
                chance.choice((proxy.refuse, proxy.stall))(seconds)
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

    def _harm_broker(self, harm, role, chance):
        self._cluster.wait_until_whole()
        try:
            node = self._cluster.node_that_is(role, self._settings, chance)
        except (KafkaException, LookupError):  # an election is going on
            return False
        harm(node, chance)
        return True

    def _add_partition(self, topics, chance):
        topic = chance.choice(topics)
        try:
            admin = clients.connect(self._settings)
            count = len(clients.partition_numbers(admin, topic)) + 1
            admin.create_partitions([NewPartitions(topic, count)])[topic].result()
        except (KafkaException, clients.BrokerError):  # a broker is still coming back
            return False
        return True

    def _revise(self, command, chance):
        kill = partial(self._signal, signal.SIGKILL, chance)
        try:
            store = revisions.InterruptedStore(self._settings, kill)
            command(store, chance.choice(("pumps", "pumps", "paper")), chance.randrange(1, 1000))
        except (KafkaException, clients.BrokerError):  # a broker is still coming back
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

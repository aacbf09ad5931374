"""Three Kafka nodes that replicate everything, each worker's way to each, and harm to them."""

import json
import os
import re
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from ctypes import c_int32
from functools import reduce

from confluent_kafka import KafkaException
from confluent_kafka.admin import NewTopic

from siameseduo.kafka.cluster import clients
from tests.brokers.deployment import admin_for, eventually
from tests.brokers.jars import JarBroker, free_ports, java
from tests.faults.proxy import Proxy

NODES = (1, 2, 3)
ROLES = ("a leader", "the group's coordinator", "a transaction coordinator", "the controller")
_SESSION = 4  # seconds after which a node that is silent loses its partitions
_QUOTA, _BALLAST = 5 << 20, "ballast"  # bytes a second, and the topic that uses them up
_PROPERTIES = {
    "offsets.topic.replication.factor": 3,
    "transaction.state.log.replication.factor": 3,
    "transaction.state.log.min.isr": 2,
    "transaction.state.log.num.partitions": 3,
    "group.min.session.timeout.ms": 1000,
    "broker.session.timeout.ms": 1000 * _SESSION,
    "broker.heartbeat.interval.ms": 500,
    "replica.fetch.backoff.ms": 200,
    "leader.imbalance.check.interval.seconds": 20,
    "quota.window.num": 3,
}


class Cluster:
    """One node at a time is harmed, so the others have a quorum and enough replicas."""

    def __init__(self, folder, seats):
        ports = iter(free_ports(len(NODES) * (2 + seats)))
        own = {node: (next(ports), next(ports)) for node in NODES}
        voters = ",".join(f"{node}@127.0.0.1:{port}" for node, (_, port) in own.items())
        self.proxies = [[] for _ in range(seats)]

        def broker(node):
            listeners = {}
            for seat, proxies in enumerate(self.proxies):
                proxies.append(Proxy(port := next(ports)))
                listeners[f"SEAT{seat}"] = "PLAINTEXT", port, proxies[-1].port
            (place := folder / f"node-{node}").mkdir()
            properties = _PROPERTIES | {"node.id": node, "controller.quorum.voters": voters}
            return JarBroker(place, properties, listeners, detached=True, ports=own[node])

        self._brokers = {node: broker(node) for node in NODES}
        self.address = ",".join(each.address for each in self._brokers.values())
        self._background = ThreadPoolExecutor(1)
        self._mending = self._background.submit(lambda: None)
        self._closing = threading.Event()

    def start(self):
        with ThreadPoolExecutor() as pool:
            list(pool.map(JarBroker.start, self._brokers.values()))
        self._admin = admin_for(self.address)
        self.wait_until_whole()

    def close(self):
        self._closing.set()
        self._background.shutdown()
        for broker in self._brokers.values():
            if broker.process:
                broker.kill()
        for proxies in self.proxies:
            for proxy in proxies:
                proxy.close()

    def kill(self, node, chance):
        self._brokers[node].kill()
        self._later(chance.uniform(0, _SESSION), self._brokers[node].start)

    def pause(self, node, chance):
        (process := self._brokers[node].process).send_signal(signal.SIGSTOP)
        self._later(chance.uniform(1, 2.5) * _SESSION, lambda: process.send_signal(signal.SIGCONT))

    def wait_until_whole(self):
        """Until every node is back, and has every partition."""
        self._mending.result()

        def is_whole():
            with suppress(KafkaException):
                found = self._admin.list_topics(timeout=2)
                partitions = (p for t in found.topics.values() for p in t.partitions.values())
                return all(
                    len(each) == 3 for each in (found.brokers, *(p.isrs for p in partitions))
                )

        eventually(is_whole, 300, 0.3)

    def node_that_is(self, role, settings, chance):
        """Raises LookupError while there is none."""
        if role == "the controller":
            node = self.controller_epoch()[1]
        elif role == "the group's coordinator":
            node = self._coordinator(settings.name)
        elif role == "a transaction coordinator":  # each of its partitions has some owners' ids
            node = self._leader("__transaction_state", chance)
        else:
            node = self._leader(chance.choice(list(settings.topics.model_dump().values())), chance)
        if node not in NODES:
            raise LookupError(role)
        return node

    def controller_epoch(self):
        """The latest, and its controller. Clients are told a node at random instead."""
        files = (
            b.folder / "data/__cluster_metadata-0/quorum-state" for b in self._brokers.values()
        )
        states = [json.loads(file.read_text()) for file in files]
        return max((state["leaderEpoch"], state["leaderId"]) for state in states)

    def leader_elections(self):
        """Over all partitions, as the first node has noted them."""
        files = (self._brokers[1].folder / "data").glob("[!_]*/leader-epoch-checkpoint")
        return sum(int((re.findall(r"(?m)^(\d+) ", f.read_text()) or [0])[-1]) for f in files)

    def limit_bytes(self, client):
        """On each node, for all producers that go by this name, as the workers do."""
        whom = "--entity-type", "clients", "--entity-name", client
        change = "--alter", "--add-config", f"producer_byte_rate={_QUOTA}", *whom
        command = java(
            "org.apache.kafka.tools.ConfigCommand", "--bootstrap-server", self.address, *change
        )
        subprocess.run(command, check=True, capture_output=True)
        config = {"retention.ms": "1000", "segment.ms": "5000", "max.message.bytes": str(9 << 20)}
        self._admin.create_topics([NewTopic(_BALLAST, 3, 3, config=config)])[_BALLAST].result()

    def fill_quota(self, settings, chance):
        """Whether a node then held the workers' name back."""
        waits = []
        options = {"message.max.bytes": 9 << 20, "throttle_cb": waits.append}
        producer = clients.producer(settings, options | {"enable.idempotence": False})
        partition, deadline = chance.randrange(3), time.monotonic() + 8
        while not waits and time.monotonic() < deadline:
            producer.produce(_BALLAST, os.urandom(8 << 20), partition=partition)
            producer.flush(2)
        producer.purge()
        return bool(waits)

    def _later(self, seconds, mend):
        self._mending = self._background.submit(lambda: self._closing.wait(seconds) or mend())

    def _leader(self, topic, chance):
        return chance.choice(list(self._partitions(topic).values())).leader

    def _coordinator(self, group):
        """By Kafka's own rule. Asking can abort librdkafka, if a connection drops meanwhile."""
        partitions = self._partitions("__consumer_offsets")
        java_hash = c_int32(reduce(lambda so_far, byte: 31 * so_far + byte, group.encode())).value
        return partitions[abs(java_hash) % max(len(partitions), 1)].leader

    def _partitions(self, topic):
        return self._admin.list_topics(topic, timeout=5).topics[topic].partitions

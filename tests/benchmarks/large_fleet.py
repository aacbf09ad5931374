"""What a fleet that sends once a minute costs, with every check on, on real Kafka.

python -m tests.benchmarks.large_fleet million|shares|bytes [--minutes N] [--broker HOST:PORT]
"""

import argparse
import re
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
import orjson
import psutil
from confluent_kafka import OFFSET_END, TopicPartition

from siameseduo.kafka.cluster import clients
from siameseduo.kafka.cluster.commits import unstored_spans
from tests.brokers.deployment import Deployment, eventually
from tests.brokers.jars import JarBroker

SETTINGS = "partitions = 8\nsession_timeout = 30\nstall_timeout = 600"
_WARM_STEPS, _WARM_STEP = 16, 900


class Fleet:
    """Each signal is noise around a level of its own, with two decimals."""

    def __init__(self, deployment, sources, signals):
        self._deployment, self._rng = deployment, np.random.default_rng(0)
        self._names = [f"node_metric_{number}" for number in range(signals)]
        self._levels = self._rng.uniform(10, 900, (sources, signals))
        self.sent = self.bytes = 0

    def send(self, source, at):
        values = (self._levels[source] + self._rng.normal(size=len(self._names))).round(2).tolist()
        key, features = f"host-{source}".encode(), dict(zip(self._names, values, strict=True))
        value = orjson.dumps({"timestamp": round(at), "features": features})
        self._deployment.producer.produce(self._deployment.topics.readings, value, key)
        self.sent, self.bytes = self.sent + 1, self.bytes + len(key) + len(value)

    def warm_up(self):
        """Four hours, a reading each quarter. Returns once all that is committed."""
        start = time.time() - _WARM_STEPS * _WARM_STEP
        for step in range(1, _WARM_STEPS + 1):
            for source in range(len(self._levels)):
                self.send(source, start + step * _WARM_STEP)
            self._deployment.producer.flush(60)
        self.wait_until_committed()

    def run(self, minutes, meanwhile=time.sleep):
        """At its true pace, with the sources spread over each minute."""
        start, sources = time.time(), len(self._levels)
        for number in range(minutes * sources):
            if (wait := start + 60 * number / sources - time.time()) > 0:
                meanwhile(wait)
            self.send(number % sources, time.time())
        self._deployment.producer.flush(60)

    def wait_until_committed(self):
        settings = self._deployment.settings
        places = [(settings.topics.readings, number) for number in range(settings.partitions)]

        def committed():
            return sum(span.stop for span in unstored_spans(settings, places).values())

        eventually(lambda: committed() == self.sent, 3600, 2)


def megabytes(worker, field="VmRSS"):
    status = Path(f"/proc/{worker.process.pid}/status").read_text()
    return int(status.split(f"{field}:")[1].split()[0]) / 1000


def cpu_seconds(worker):
    return sum(psutil.Process(worker.process.pid).cpu_times()[:2])


def restored(worker):
    """How many sources it has, by its log."""
    return [0, *map(int, re.findall(r"restored (\d+) sources", worker.log))][-1]


def restart(deployment, worker, fleet):
    steady = megabytes(worker)
    worker.kill()
    worker = deployment.start_worker()
    eventually(lambda: restored(worker) and not worker.metric('lag_records{topic="readings"}'), 900)
    spent = cpu_seconds(worker)
    fleet.run(1)
    peak = megabytes(worker, "VmHWM")
    print(f"after a kill: {spent:.0f} s of CPU to restore, and a peak of {peak:.0f} MB")
    print(f"  that is {peak / steady:.2f} times the steady {steady:.0f} MB")
    return worker


def million(deployment, minutes):
    worker, fleet = deployment.start_worker().ready(), Fleet(deployment, 2000, 500)
    fleet.warm_up()
    before, started = cpu_seconds(worker), time.time()
    fleet.run(minutes or 3)
    cores = (cpu_seconds(worker) - before) / (time.time() - started)
    print(f"2,000 sources of 500 signals: {cores:.2f} of a core, {megabytes(worker):.0f} MB")
    print(f"  at most {megabytes(worker, 'VmHWM'):.0f} MB while they were first met")
    fleet.wait_until_committed()
    restart(deployment, worker, fleet)


def shares(deployment, minutes):
    """A worker's memory for sources is what it has beyond that of one with a single source."""
    worker, fleet = deployment.start_worker().ready(), Fleet(deployment, 5000, 20)
    fleet.send(0, time.time() - 86_400)
    fleet.wait_until_committed()
    bare = megabytes(worker)
    fleet.warm_up()
    fleet.run(minutes or 1)
    worker = restart(deployment, worker, fleet)
    alone = megabytes(worker) - bare
    assert worker.stop() == 0
    workers = [deployment.start_worker() for _ in range(4)]
    eventually(lambda: all(counts := [*map(restored, workers)]) and sum(counts) == 5000, 300)
    fleet.run(minutes or 1)
    held = sorted(round(megabytes(each) - bare) for each in workers)
    print(f"5,000 sources of 20 signals: {alone:.0f} MB on one worker, beyond {bare:.0f} MB")
    print(f"  on four, {held} MB: at most {held[-1] / alone:.2f} of that")


def written(deployment, minutes):
    """Long enough for each page to be written several times."""
    for _ in range(2):
        deployment.start_worker().ready()
    fleet, settings, sizes = Fleet(deployment, 500, 20), deployment.settings, Counter()
    fleet.warm_up()
    with closing(clients.consumer(settings, {"fetch.wait.max.ms": 500})) as reader:
        topics = settings.topics.state, settings.topics.sources
        places = [place for topic in topics for place in clients.stored_spans(reader, topic)]
        reader.assign([TopicPartition(*place, OFFSET_END) for place in places])

        def count(seconds):
            for message in clients.polled(reader, seconds):
                sizes[message.topic()] += len(message.key() or b"") + len(message.value() or b"")

        before = fleet.bytes
        fleet.run(minutes or 30, count)
    read = fleet.bytes - before
    state, sources = (sizes[topic] / read for topic in topics)
    print(f"500 sources of 20 signals on two workers sent {read / 1e6:.1f} MB")
    print(f"  written, in times that: {state:.2f} to the state and {sources:.2f} to the sources")


def main():
    measures = {"million": million, "shares": shares, "bytes": written}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("--minutes", type=int)
    parser.add_argument("--broker", help="a running broker, in place of one of its own")
    arguments = parser.parse_args()
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        if not (address := arguments.broker):
            broker = JarBroker(folder).start()
            stack.callback(broker.kill)
            address = broker.address
        deployment = stack.enter_context(Deployment(address, folder, SETTINGS))
        measures[arguments.measure](deployment.create_topics(), arguments.minutes)


if __name__ == "__main__":
    main()

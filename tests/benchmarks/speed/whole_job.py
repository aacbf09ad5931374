"""A fleet with everything on: the detector, events, questions, answers and reviews."""

import threading
from collections import Counter
from contextlib import ExitStack, closing

import numpy as np
import orjson
from confluent_kafka import OFFSET_BEGINNING, TopicPartition

from siameseduo.kafka.cluster import clients
from siameseduo.times import format_time
from tests.benchmarks.speed.contenders import WORKER, running
from tests.benchmarks.speed.workloads import TAUGHT

SIGNALS = 38
_START, _STEP = 1_750_000_000, 5  # seconds
_WARM_STEPS = 320  # readings of each source; the detector needs 300
_SPELL, _CYCLE = 20, 2000  # each source is faulty for so many steps in so many
_FAULTS = ("leak", "wear")


class Fleet:
    """One reading in 5,000 is asked about. A fault moves four signals by eight deviations."""

    name, records_a_row = "the whole job", 1
    toml = "detect = true\nhold = 20\nclear = 20\nsilent_after = 600"
    toml += "\nbudget = 0.0002\nquestions_per_day = 100_000"

    def __init__(self, sources, signals=SIGNALS):
        self.sources, self._rng = sources, np.random.default_rng(0)
        self._names = [f"s{column}" for column in range(signals)]
        self._levels = self._rng.uniform(10, 90, signals) + self._rng.normal(
            size=(sources, signals)
        )

    def records(self, start, count, models=1):
        for number in range(start, start + count):
            step, source = divmod(number, self.sources)
            reading = {
                "id": f"r{number}",
                "source": f"pump-{source}",
                "timestamp": format_time(_START + step * _STEP),
                "features": self._features(source, self.label_of(f"r{number}")),
            }
            yield reading["source"].encode(), orjson.dumps(reading)

    def label_of(self, id):
        step, source = divmod(int(id[1:]), self.sources)
        is_faulty = step >= _WARM_STEPS and (step + source * 37) % _CYCLE < _SPELL
        return _FAULTS[source % 2] if is_faulty else "normal"

    def examples(self, model=None):
        labels = ("normal", "normal", *_FAULTS) * (TAUGHT // 4)
        return [
            {"id": f"e{n}", "source": f"pump-{n}", "label": label}
            | {"features": self._features(n % self.sources, label)}
            for n, label in enumerate(labels)
        ]

    def _features(self, source, label):
        row = self._levels[source] + self._rng.normal(size=len(self._names))
        if label != "normal":
            row[4 * _FAULTS.index(label) :][:4] += 8
        return dict(zip(self._names, row.round(3).tolist(), strict=True))


class People(threading.Thread):
    """They answer every question at once, and review every event that closes."""

    def __init__(self, deployment, fleet):
        super().__init__(daemon=True)
        self._deployment, self._fleet, self._closing = deployment, fleet, threading.Event()
        self.counts = Counter()
        self.start()

    def close(self):
        self._closing.set()
        self.join()

    def run(self):
        settings, topics = self._deployment.settings, self._deployment.topics
        producer = clients.producer(settings)
        with closing(clients.consumer(settings, {"fetch.wait.max.ms": 500})) as reader:
            places = [
                (t, n) for t in (topics.queries, topics.events) for n in range(settings.partitions)
            ]
            reader.assign([TopicPartition(*place, OFFSET_BEGINNING) for place in places])
            while not self._closing.is_set():
                for message in clients.polled(reader, 0.2):
                    said = orjson.loads(message.value())
                    if reply := self._reply(message.topic() == topics.queries, said):
                        producer.produce(topics.labels, orjson.dumps(reply), said["source"])
                producer.poll(0)

    def _reply(self, is_query, said):
        self.counts["questions" if is_query else f"events {said['kind']}"] += 1
        if is_query:  # a peer keeps no questions, so the answer brings its reading along
            about = said if "reason" not in said else {"id": said["id"]}
            return about | {"label": self._fleet.label_of(said["id"])}
        return said["kind"] == "closed" and {"event": said["id"], "verdict": "real"}


def costs(broker, folder, sources, counts, runs, signals=SIGNALS):
    """For each contender, the microseconds a reading at each turn; and what its people saw."""
    fleet, spent, seen = Fleet(sources, signals), {name: [] for name in counts}, {}
    with ExitStack() as stack:
        turns = {}
        for name in counts:
            contender = stack.enter_context(running(name, broker, folder, fleet, warm=False))
            people = stack.enter_context(closing(People(contender.deployment, fleet)))
            turns[name], seen[name] = contender, people.counts
            steps = _WARM_STEPS if name == WORKER else 12  # each as long as its detector needs
            for step in range(_WARM_STEPS - steps, _WARM_STEPS, 4):
                contender.send(list(fleet.records(step * sources, 4 * sources)))
            contender.drain()
        starts = dict.fromkeys(counts, _WARM_STEPS * sources)
        for _ in range(runs):
            for name, contender in turns.items():
                records = list(fleet.records(starts[name], counts[name]))
                starts[name] += counts[name]
                spent[name].append(contender.cost_of(records))
        return spent, seen, turns[WORKER].peak_megabytes()

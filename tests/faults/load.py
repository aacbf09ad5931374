"""What the plant and its people send during a run: readings, labels, answers and work orders."""

import itertools
import json
import random
import threading
import time
from collections import deque

from siameseduo.kafka.cluster import clients
from siameseduo.times import format_time
from tests.faults import exact
from tests.faults.history import REVIEWS
from tests.integration.plant import truth

HOLD = 1.5
SETTINGS = f"""
budget = 0.02
detect = false
[models.pumps]
method = "adaptive"
normal = ["cold"]
hold = {HOLD}
clear = {HOLD}
novelty_events = false
range_examples = 4
range_slack = 2
[models.fans]
method = "adaptive"
[models.paper]
method = "siameseduo"
[models.first]
method = "actiq"
{exact.SETTINGS}"""
MODELS = ("pumps", "fans", "paper", "first")
PUMPS = 4
BAD = b"bad"  # the key of every message that should become a dead letter
_STEP = 0.25
_SPELL = 24  # steps for which a pump is hot, and then cold
_BAD_READINGS = [
    b"\xff\xfe\x00",
    b"",
    b"null",
    b"[" * 50_000,
    b'{"model": "paper", "features": [1, 2, 3]}',
    b'{"model": "fans", "timestamp": 1e300, "temp": 1, "rpm": 1}',
    b'{"model": ["fans"], "temp": 1}',
    b'{"id": "\\ud800", "temp": 1}',
]
_BAD_LABELS = [
    b"\x00",
    None,
    b"[1]",
    b'{"model": "pumps", "id": "nobody", "label": "hot"}',
    b'{"model": "paper", "label": "hot", "features": [1]}',
    b'{"model": "fans", "label": "hot", "features": "warm"}',
    b'{"model": "pumps", "source": "nowhere", "from": "noon", "to": 1, "label": "hot"}',
]


class Load:
    def __init__(self, settings, history, seed):
        self._topics, self._history, self._random = settings.topics, history, random.Random(seed)
        refresh = {"message.timeout.ms": 0, "topic.metadata.refresh.interval.ms": 2000}
        self._producer = clients.producer(settings, refresh)
        self._scatterer, self._unkeyed = clients.producer(settings, refresh), deque()
        self._numbers = itertools.count()
        self._seen_queries, self._asked, self._held_back = 0, set(), []
        self._seen_events = 0
        self._spells = []  # that have ended, and await a work order
        self._ending = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def start(self):
        self._thread.start()

    def end(self):
        """Every pump ends healthy, so that no event has a reason to stay open."""
        self._ending.set()
        self._thread.join()
        self.flush()

    def flush(self):
        self._scatter(patience=120)
        assert self._producer.flush(120) == self._scatterer.flush(120) == len(self._unkeyed) == 0

    def send_starters(self):
        for model, number in itertools.product(MODELS, range(20)):
            self.example(model, hot=number % 2)
        for starter in exact.STARTERS:
            self._send("labels", starter, b"starters")
        self.flush()
        return 20 * len(MODELS) + len(exact.STARTERS)

    def example(self, model, poison=None, hot=True):
        features = self._features(hot)
        id = f"{poison or 'example'}:{next(self._numbers)}"
        label = {"id": id, "model": model, "features": features, "label": truth(features)}
        self._send("labels", label, BAD if poison else None)

    def storm(self):
        for _ in range(30):
            for value in _BAD_READINGS:
                self._send("readings", value, BAD, partition=self._random.randrange(4))
            stray = {"model": f"stray {next(self._numbers)}", "id": "nobody", "label": "hot"}
            for value in (*_BAD_LABELS, stray):
                self._send("labels", value, BAD, partition=self._random.randrange(4))
        for role in ("readings", "labels"):
            self._send(role, b"x" * 995_000, BAD)

    def probe(self):
        for model, number in itertools.product(MODELS[1:], range(20)):
            self._reading(model, number % 2, id=f"probe:{model}:{number}")
        self.flush()

    def answer(self, share=1.0):
        """Each query once. Those outside the `share` wait for a call that asks for all."""
        fresh = self._history.queries[self._seen_queries :]
        self._seen_queries += len(fresh)
        for query in fresh:
            if query["id"] not in self._asked:
                self._asked.add(query["id"])
                is_due = self._random.random() < share
                self._answer(query) if is_due else self._held_back.append(query)
        while share == 1 and self._held_back:
            self._answer(self._held_back.pop())

    def _answer(self, query):
        label = truth(query["features"])
        self._send("labels", {"id": query["id"], "model": query["model"], "label": label})

    def _run(self):
        began, healthy_steps = {}, 0
        for step in itertools.count():
            time.sleep(_STEP)
            self._producer.poll(0)
            if self._spells and not len(self._producer):  # so Kafka has the spell's readings
                self._work_order(*self._spells.pop(0))
            for pump in range(PUMPS):
                is_due = (step + 7 * pump) // _SPELL % 2
                if is_due and not self._ending.is_set():
                    began.setdefault(pump, time.time())
                elif not is_due and pump in began:
                    self._spells.append((f"pump-{pump}", began.pop(pump), time.time() - _STEP))
                # Their keys are not their sources, so they are repartitioned too.
                id, source = f"r{next(self._numbers)}", f"pump-{pump}"
                self._reading("pumps", pump in began, pump, id=id, source=source)
            for model in MODELS[1:]:
                self._reading(model, self._random.random() < 0.5)  # its id is its offset
                self._reading(model, self._random.random() < 0.5, id=f"r{next(self._numbers)}")
            for partition, message in exact.sent_at(exact.KEYED, step, began, self._random):
                self._send("readings", message, message["source"].encode(), partition=partition)
            scattered = (exact.sent_at(m, step, began, self._random) for m in exact.MODELS[1:])
            self._unkeyed.append([*itertools.chain(*scattered)])
            self._scatter(patience=0.05)
            self._review(step)
            if step % 8 == 0:
                self.example(self._random.choice(MODELS), hot=self._random.random() < 0.5)
            self.answer(share=0.7)
            healthy_steps = healthy_steps + 1 if self._ending.is_set() and not began else 0
            if healthy_steps * _STEP > 2 * HOLD + 2:
                return

    def _scatter(self, patience):
        """A step waits until Kafka has the one before, or a broker's fault could make it late."""
        while self._unkeyed and self._scatterer.flush(patience) == 0:
            for partition, message in self._unkeyed.popleft():
                self._scatterer.produce(self._topics.readings, json.dumps(message), None, partition)

    def _review(self, step):
        """Each is signed with a name of its own, to be found by."""
        fresh = self._history.events[self._seen_events :]
        self._seen_events += len(fresh)
        for event in (each for each in fresh if each["model"] == "pumps"):
            by, about = f"person {next(self._numbers)}", {"model": "pumps", "event": event["id"]}
            said = {"verdict": "real", "labelled_by": by}
            said = said if event["kind"] == "closed" else {"acknowledged_by": by}
            self._send("labels", about | said, REVIEWS, partition=0)
        if step % 40 == 0:
            mute = {"model": "pumps", "source": f"spare-{step}-*", "muted_until": time.time() + 9e4}
            self._send("labels", mute, REVIEWS, partition=0)

    def _work_order(self, source, start, end):
        if self._random.random() < 0.5:
            return
        span = {"from": format_time(start), "to": format_time(end)}
        order = {"model": "pumps", "source": source, "label": "hot"} | span
        self._send("labels", order, source.encode())
        if self._random.random() < 0.25:
            self._send("labels", order | {"label": None}, source.encode())

    def _reading(self, model, hot, partition=-1, **facts):
        key = f"{model} {self._random.randrange(50)}".encode()
        message = {"model": model, "features": self._features(hot)} | facts
        self._send("readings", message, key, partition=partition)

    def _features(self, hot):
        temp = self._random.uniform(0.75, 0.95) if hot else self._random.uniform(0.05, 0.25)
        return {"temp": round(temp, 4), "rpm": round(self._random.random(), 4)}

    def _send(self, role, message, key=None, **options):
        value = json.dumps(message).encode() if isinstance(message, dict) else message
        self._producer.produce(getattr(self._topics, role), value, key, **options)

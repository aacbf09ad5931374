"""Scale, on real Kafka: `python -m tests.benchmarks.scale [PART ...]`."""

import argparse
import itertools
import json
import tempfile
import time
from contextlib import closing
from pathlib import Path

import psutil

from siameseduo.kafka.cluster import clients
from siameseduo.kafka.state.follower import StateFollower
from tests.brokers.deployment import Deployment, eventually
from tests.brokers.jars import JarBroker
from tests.integration.plant import answers, readings, starters

MB = 1e6
_HOURS = 7200


def resident(worker):
    return psutil.Process(worker.process.pid).memory_info().rss


def ledgers(deployment):
    follower = StateFollower(deployment.settings, lambda part: part == "ledger", wait_ms=200)
    follower.start()
    return closing(follower)


def many_models(broker, deployment, given):
    """Each is taught 10 labels and scores 100 readings, in one worker."""
    deployment.configure(f"detect = false\nmax_models = {given.models}")
    worker = deployment.start_worker().ready()
    names, peak = [f"pump-{number}" for number in range(given.models)], 0

    def all_have(follower, what, count):
        nonlocal peak
        assert worker.process.poll() is None, worker.log
        peak = max(peak, resident(worker))
        return all(getattr(follower.totals(name), what) >= count for name in names)

    with ledgers(deployment) as follower:
        for name in names:
            deployment.send("labels", starters(10, model=name), name)
        eventually(lambda: all_have(follower, "labels", 10), _HOURS, pause=2)
        for name in names:
            deployment.send("readings", readings(100, model=name), name)
        eventually(lambda: all_have(follower, "readings", 100), _HOURS, pause=2)
    deployment.send("readings", readings(1, model="one more"))
    [(_, refusal)] = deployment.dead_letters(1)
    print(f"{given.models} models: at most {peak / MB:.0f} MB resident; then: {refusal}")


def many_readings(broker, deployment, given):
    """One model, 1,000 sources. The first few queries of each tenth of the run are answered."""
    worker = deployment.start_worker().ready()
    deployment.send("labels", starters())
    deployment.model(labels=20)
    values = [json.dumps(reading["features"]).encode() for reading in readings(100_000)]
    keys = [b"pump-%d" % (number % 1000) for number in range(len(values))]
    options = {"compression.type": "lz4", "linger.ms": 50, "queue.buffering.max.messages": 0}
    writer, answered, sizes = clients.producer(deployment.settings, options), set(), []

    def on_disk(topic):
        files = broker.folder.glob(f"data/{topic}-*/*.log")
        return sum(file.stat().st_size for file in files) / MB

    print("  readings  seconds  worker MB  journal MB  kept/written  state MB  kept/written")
    started = time.monotonic()
    with ledgers(deployment) as follower:
        for sent in range(len(values), given.readings + 1, len(values)):
            for value, key in zip(values, keys, strict=True):
                writer.produce(deployment.topics.readings, value, key)
            writer.flush()
            due = sent if sent == given.readings else sent - len(values)
            eventually(lambda due=due: follower.totals("default").readings >= due, _HOURS)
            sizes.append(resident(worker))
            if sent % (given.readings // 10) == 0:
                fresh = [q for q in deployment.messages("queries") if q["id"] not in answered][:50]
                answered |= {query["id"] for query in fresh}
                deployment.send("labels", answers(fresh))
                topics = deployment.topics.journal, deployment.topics.state
                held = "".join(f"{on_disk(t):12.0f}{kept(deployment, t):>14}" for t in topics)
                seconds = time.monotonic() - started
                print(f"{sent:10}{seconds:9.0f}{sizes[-1] / MB:11.0f}{held}", flush=True)
    warm = sizes[len(sizes) // 5 :]
    print(f"after the first fifth: {min(warm) / MB:.0f} to {max(warm) / MB:.0f} MB, ", end="")
    print(f"a spread of {max(warm) / min(warm) - 1:.1%}")


def many_sources(broker, deployment, given):
    """Sources come and go, 1,000 at a time, with five readings each. The last one is hot."""
    deployment.configure('detect = false\nnormal = ["cold"]\nhold = 2\nnovelty_events = false')
    worker = deployment.start_worker().ready()
    deployment.send("labels", starters())
    deployment.model(labels=20)
    options = {"compression.type": "lz4", "linger.ms": 50, "queue.buffering.max.messages": 0}
    writer, sizes, started = clients.producer(deployment.settings, options), {}, time.monotonic()
    print("   sources  seconds  worker MB")
    with ledgers(deployment) as follower:
        for gone in range(1000, given.sources + 1, 1000):
            for step, number in itertools.product(range(5), range(gone - 1000, gone)):
                temp = 0.9 if number == given.sources - 1 else 0.1
                reading = {"timestamp": 1.7e9 + gone / 200 + step, "temp": temp, "rpm": 0.5}
                writer.produce(deployment.topics.readings, json.dumps(reading), f"pod-{number}")
            writer.flush()
            due = 5 * (gone if gone % 100_000 == 0 else gone - 2000)
            eventually(lambda due=due: follower.totals("default").readings >= due, _HOURS)
            if gone % 100_000 == 0:
                time.sleep(60)  # the longest that a checkpoint waits
                sizes[gone] = resident(worker)
                seconds = time.monotonic() - started
                print(f"{gone:10}{seconds:9.0f}{sizes[gone] / MB:11.0f}", flush=True)
    print(f"the last over the first: {sizes[given.sources] / sizes[100_000]:.3f}")
    print(
        "events:", [(event["source"], event["kind"]) for event in deployment.messages("events", 1)]
    )


def kept(deployment, topic):
    """Records that the topic still has, and its offsets so far."""
    with closing(clients.consumer(deployment.settings)) as reader:
        written = sum(span.stop for span in clients.stored_spans(reader, topic).values())
    return f"{sum(1 for _ in clients.read_topic(deployment.settings, topic))}/{written}"


def takeover(broker, deployment, given):
    """One of two workers is killed. How long does any reading then wait for its prediction?"""
    workers = [deployment.create_topics().start_worker()]
    deployment.send("labels", starters())
    deployment.model(labels=20)
    waits, rounds = [], itertools.count(1)

    def last_prediction():
        """When the last of four new readings, one on each partition, was predicted."""
        number = next(rounds)
        for partition in range(4):
            deployment.send("readings", readings(1, f"{number}-{partition}-"), partition=partition)
        eventually(lambda: len({p["id"] for p in deployment.messages("predictions")}) == 4 * number)
        return max(record.timestamp for record in deployment.records("predictions")) / 1000

    for _ in range(given.kills):
        workers.append(deployment.start_worker())
        eventually(lambda: "assigned 8 partitions" in workers[-1].log)
        last_prediction()  # both are serving
        workers.pop(0).kill()
        killed = time.time()
        waits.append(last_prediction() - killed)
    print("predictions resumed after", ", ".join(f"{wait:.1f}" for wait in waits), "s")


PARTS = {
    "takeover": takeover,
    "models": many_models,
    "readings": many_readings,
    "sources": many_sources,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS))
    parser.add_argument("--models", type=int, default=1000)
    parser.add_argument("--readings", type=int, default=10_000_000, help="whole millions")
    parser.add_argument("--sources", type=int, default=1_000_000, help="whole hundred thousands")
    parser.add_argument("--kills", type=int, default=5)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, JarBroker(Path(folder), detached=True) as broker:
        broker.admin()
        for part in given.parts:
            with Deployment(broker.address, folder) as deployment:
                PARTS[part](broker, deployment, given)


if __name__ == "__main__":
    main()

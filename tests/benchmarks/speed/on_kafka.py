"""The measures that need a broker. Each gives lists of figures, one for each run."""

import subprocess
import sys
import time
from collections import defaultdict
from contextlib import ExitStack, closing

import numpy as np
import orjson
from confluent_kafka import OFFSET_END, TopicPartition

from siameseduo.kafka.cluster import clients
from tests.benchmarks.speed.contenders import WORKER, running
from tests.brokers.deployment import eventually

MANY_MODELS = f"{WORKER} with 100 models"
_RATE = 2000


def cpu(broker, folder, workload, counts, runs):
    """`counts` sizes each backlog: slow contenders take the first part of the same one.

    They take turns, so that a machine whose speed wanders treats them alike.
    """
    with ExitStack() as stack:
        turns, costs = {}, defaultdict(list)
        for name, count in counts.items():
            program, models = (WORKER, 100) if name == MANY_MODELS else (name, 1)
            contender = stack.enter_context(running(program, broker, folder, workload, models))
            turns[name] = contender, list(workload.records(0, count, models))
        for _ in range(runs):
            for name, (contender, records) in turns.items():
                costs[name].append(contender.cost_of(records))
        return costs | {"peak MB": turns[WORKER][0].peak_megabytes()}


def cpu_in_order(broker, folder, workload, count, runs):
    """As `cpu`, for the worker and the floor, with new readings at each turn."""
    with ExitStack() as stack:
        names, costs = (WORKER, "floor"), defaultdict(list)
        turns = {n: stack.enter_context(running(n, broker, folder, workload)) for n in names}
        for _ in range(runs):
            records = list(workload.records(0, count))
            for name, contender in turns.items():
                costs[name].append(contender.cost_of(records))
        return costs


def backlogs(broker, folder, workload, count):
    """CPU a reading and peak memory, after one backlog and after one ten times as long."""
    with running(WORKER, broker, folder, workload) as contender:
        return [
            (contender.cost_of(list(workload.records(0, size))), contender.peak_megabytes())
            for size in (count, 10 * count)
        ]


def _follow(deployment, *topics):
    reader = clients.consumer(deployment.settings, {"fetch.wait.max.ms": 100})
    numbers = range(deployment.settings.partitions)
    reader.assign([TopicPartition(t, number, OFFSET_END) for t in topics for number in numbers])
    reader.poll(1)
    return closing(reader)


def latency(name, broker, folder, workload, runs, seconds):
    """The 99th percentile in milliseconds. Every query is answered at once."""
    with running(name, broker, folder, workload) as contender:
        deployment, results, labels = contender.deployment, [], 0
        topics, producer = deployment.topics, clients.producer(deployment.settings)
        with _follow(deployment, topics.predictions, topics.queries) as reader:
            for run in range(1 + runs):  # the first warms up
                records = list(workload.records((1 + run) * 10**6, _RATE * seconds))
                # A source's predictions come in the order of its readings.
                sent_at, heard_at = defaultdict(list), defaultdict(list)
                start, sent, heard = time.perf_counter(), 0, 0
                while heard < len(records):
                    due = min(len(records), int((time.perf_counter() - start) * _RATE))
                    for key, value in records[sent:due]:
                        sent_at[key].append(time.perf_counter())
                        producer.produce(topics.readings, value, key)
                    sent = due
                    for message in clients.polled(reader, 0.001):
                        if message.topic() == topics.predictions:
                            heard_at[message.key()].append(time.perf_counter())
                            heard += 1
                        else:
                            id, labels = message.key().decode(), labels + 1
                            answer = {"id": id, "label": workload.label_of(id)}
                            producer.produce(topics.labels, orjson.dumps(answer))
                    producer.poll(0)
                waits = np.concatenate(
                    [np.subtract(heard_at[key], sent_at[key]) for key in sent_at]
                )
                results.append(1000 * np.percentile(waits, 99))
        assert name != WORKER or labels > seconds * runs * _RATE / 200, "labels were not training"
        return results[1:]


def label_to_use(broker, folder, workload, count):
    """Milliseconds until both workers' predictions come from a model that has learned a label."""
    with running(WORKER, broker, folder, workload) as contender, ExitStack() as stack:
        deployment, waits = contender.deployment, []
        second = deployment.start_worker().ready()
        eventually(lambda: "assigned 8" in second.log)
        topics, producer = deployment.topics, clients.producer(deployment.settings)
        reader = stack.enter_context(_follow(deployment, topics.predictions))
        partitions = range(deployment.settings.partitions)
        for number in range(count):
            # A class of its own shows in the predictions, which a version alone does not prove.
            example = workload.reading(number) | {"id": f"new{number}", "label": f"new-{number}."}
            start, behind = time.perf_counter(), set(partitions)
            producer.produce(topics.labels, orjson.dumps(example))
            while behind:
                for partition in partitions:
                    probe = workload.reading(number) | {"id": str(partition)}
                    producer.produce(topics.readings, orjson.dumps(probe), partition=partition)
                time.sleep(0.005)
                for message in clients.polled(reader, 0.005):
                    if example["label"] in (said := orjson.loads(message.value()))["probabilities"]:
                        behind.discard(int(said["id"]))
            waits.append(1000 * (time.perf_counter() - start))
        return waits


def warm_start(broker, folder, workload, runs):
    """Seconds from starting a worker, with a trained model in Kafka, to its first prediction."""
    with running(WORKER, broker, folder, workload) as contender:
        seconds = []
        for _ in range(runs):
            assert contender.deployment.workers[-1].stop() == 0
            contender.send(list(workload.records(0, 1)))
            start = time.perf_counter()
            contender.deployment.start_worker()
            contender.drain()
            seconds.append(time.perf_counter() - start)
        return seconds


def help_seconds(runs):
    seconds = []
    for _ in range(runs):
        start = time.perf_counter()
        subprocess.run(
            [sys.executable, "-m", "siameseduo", "--help"], capture_output=True, check=True
        )
        seconds.append(time.perf_counter() - start)
    return seconds

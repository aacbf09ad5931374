"""The measures that need no broker."""

import time
import tracemalloc

import numpy as np

from siameseduo import ActiveLearner
from siameseduo.learning.method import Example, MethodConfig
from siameseduo.learning.networks.network import Network
from siameseduo.learning.registry import method_named
from tests.benchmarks.speed.workloads import TAUGHT, clouds


def _seconds(call):
    start = time.process_time()
    call()
    return time.process_time() - start


def _taught(name, workload, engine="compiled"):
    method = method_named(name, MethodConfig(engine=engine))
    trainer, classes = method.trainer(workload.features.shape[1]), sorted(set(workload.labels))
    rows = zip(workload.features[:TAUGHT], workload.labels, strict=False)
    trainer.learn([Example(f"e{n}", x, classes.index(y)) for n, (x, y) in enumerate(rows)])
    return method, trainer


def training_step(workload, engine, runs):
    """Milliseconds for `siameseduo` to learn one label."""
    _, trainer = _taught("siameseduo", workload, engine)
    examples = [Example(f"q{n}", workload.features[n], 0, note={}) for n in range(1 + runs)]
    return [1000 * _seconds(lambda one=one: trainer.learn([one])) for one in examples][1:]


def wide_scoring(runs):
    """Microseconds a reading at uWave's size: for the scorer, and for its matrix products alone."""
    workload = clouds(945, 8, rows=4096)
    method, trainer = _taught("adaptive", workload)
    scorer, weights, sources = method.scorer(), trainer.weights(), [""] * 4096
    scorer.adopt(weights)
    factors = [
        (np.ones((4096, len(matrix)), np.float32), np.ones(matrix.shape, np.float32))
        for matrix in _matrices(weights)
    ]
    each = 1e6 / 4096
    scoring = [
        each * _seconds(lambda: scorer.score(workload.features, sources)) for _ in range(1 + runs)
    ]
    products = [each * _seconds(lambda: [a @ b for a, b in factors]) for _ in range(1 + runs)]
    return scoring[1:], products[1:]


def _matrices(weights):
    """Those that the scorer multiplies by: the encoder's, the metric's and the examples'."""
    committee = weights["committee"]
    encoder = Network(**committee["members"]["siamese"]["first"])
    yield from (matrix for matrix, _ in list(encoder.layers())[: encoder.shared])
    yield committee["metric"]["projection"]
    yield committee["members"]["correlated"]["whitening"]
    yield committee["novelty"]["points"].T


def tenfold(dimension):
    """How time and peak memory grow when one dimension of a job is ten times as large."""
    usual = {"readings": 20_000, "features": 20, "classes": 10, "sources": 500}
    jobs = usual, usual | {dimension: 10 * usual[dimension]}
    seconds = [_seconds(lambda job=job: _stream(**job)) for job in (usual, *jobs)][1:]
    peaks = []
    for job in jobs:
        tracemalloc.start()
        _stream(**job)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    return seconds[1] / seconds[0], peaks[1] / peaks[0]


def _stream(readings, features, classes, sources):
    """Score, ask and learn, at a tenth of the usual budget."""
    workload = clouds(features, classes, rows=1000)
    learner = ActiveLearner(budget=0.001, detect=False)
    learner.teach(zip(workload.features[:TAUGHT], workload.labels, strict=False))
    for start in range(0, readings, 1000):
        numbers = range(start, start + 1000)
        names = (f"r{n}" for n in numbers), (f"pump-{n % sources}" for n in numbers)
        for outcome in learner.observe_many(workload.features, *names):
            for query in outcome.queries:
                learner.answer(query.id, workload.label_of(query.id))

"""The worker beside its peers, on real Kafka, on the same messages, in one run.

`python -m tests.benchmarks.speed [--gas FILE] [--only MEASURE]...`. It needs Linux, Java and Maven.
"""

import argparse
import os
import tempfile
from contextlib import ExitStack
from pathlib import Path
from statistics import median

os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # a warm start has its bytecode

from tests.benchmarks.speed import in_process, on_kafka, workloads
from tests.benchmarks.speed.contenders import WORKER
from tests.benchmarks.speed.on_kafka import MANY_MODELS
from tests.brokers.jars import JarBroker


def show(what, figures, unit):
    middle = median(figures)
    spread = f" ({min(figures):.3g} to {max(figures):.3g})" if len(figures) > 1 else ""
    print(f"  {what}: {middle:.3g} {unit}{spread}", flush=True)
    return middle


def judge(what, figure, most=None, least=None):
    met = figure <= most if least is None else figure >= least
    target = f"at most {most:.3g}" if least is None else f"at least {least:.3g}"
    print(f"{'met ' if met else 'MISS'} {what}: {figure:.3g}, target {target}", flush=True)


class Measures:
    def __init__(self, broker, folder, arguments):
        self._place, self._runs, self._gas = (broker, folder), arguments.runs, arguments.gas
        self._sea = workloads.sea()

    def _cpu(self, workload, counts):
        costs = on_kafka.cpu(*self._place, workload, counts, self._runs)
        what = f"CPU a reading on {workload.name}"
        return costs | {name: show(f"{what}, {name}", costs[name], "us") for name in counts}

    def sea(self):
        slow = {"quix_knn": 20_000, "quix_forest": 10_000, "plain_faust": 1500}
        costs = self._cpu(self._sea, dict.fromkeys((WORKER, MANY_MODELS, "floor"), 200_000) | slow)
        judge("CPU on Sea, over Quix with kNN", costs[WORKER] / costs["quix_knn"], 1 / 3)
        judge("CPU on Sea, over the floor", costs[WORKER] / costs["floor"], 4)
        judge("a worker's peak memory, MB", costs["peak MB"], 600)
        judge("CPU with 100 models, over one", costs[MANY_MODELS] / costs[WORKER], 2)

    def gas(self):
        slow = {"quix_knn": 5000, "quix_forest": 5000, "plain_faust": 1500}
        workload = workloads.gas(self._gas)
        costs = self._cpu(workload, {WORKER: 50_000, "floor": 50_000} | slow)
        judge(
            f"CPU on {workload.name}, over Quix with kNN", costs[WORKER] / costs["quix_knn"], 1 / 3
        )

    def latency(self):
        ours, floor = (
            show(f"99th percentile, {name}", figures, "ms")
            for name in (WORKER, "floor")
            for figures in [on_kafka.latency(name, *self._place, self._sea, self._runs, 5)]
        )
        judge("99th percentile, over the floor's", ours / floor, 4)

    def label(self):
        waits = on_kafka.label_to_use(*self._place, self._sea, 15)
        judge("label to use, ms", show("from a label to its use on two workers", waits, "ms"), 500)

    def start(self):
        judge("--help, s", show("--help", on_kafka.help_seconds(10), "s"), 0.3)
        starts = on_kafka.warm_start(*self._place, self._sea, self._runs)
        judge("warm start, s", show("warm start", starts, "s"), 5)

    def training(self):
        fast, reference = (
            show(f"a training step, {engine}", in_process.training_step(self._sea, engine, 5), "ms")
            for engine in ("compiled", "torch")
        )
        judge("training step, times faster than torch", reference / fast, least=20)

    def wide(self):
        scoring, products = in_process.wide_scoring(5)
        rate = show("its matrix products", products, "us") / show("945 features", scoring, "us")
        judge("scoring's rate, over its matrix products'", rate, least=0.5)

    def tenfold(self):
        for dimension in ("readings", "features", "classes", "sources"):
            seconds, memory = in_process.tenfold(dimension)
            judge(
                f"ten times the {dimension}, time", seconds, 11 if dimension != "sources" else 1.5
            )
            judge(
                f"ten times the {dimension}, memory", memory, 11 if dimension != "readings" else 1.5
            )
        (cost, memory), (long_cost, long_memory) = on_kafka.backlogs(
            *self._place, self._sea, 100_000
        )
        judge("ten times the backlog, time", 10 * long_cost / cost, 11)
        judge("ten times the backlog, memory", long_memory / memory, 1.5)


def main():
    names = [name for name in vars(Measures) if not name.startswith("_")]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=names)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--gas", type=Path, help="the gas sensor array drift data, as CSV")
    parser.add_argument("--broker", help="a running broker, in place of one of its own")
    arguments = parser.parse_args()
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        if not (address := arguments.broker):
            broker = JarBroker(folder).start(options=())
            stack.callback(broker.kill)
            address = broker.address
        measures = Measures(address, folder, arguments)
        for name in arguments.only or names:
            getattr(measures, name)()


if __name__ == "__main__":
    main()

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

from tests.benchmarks.speed import growth, in_process, on_kafka, owners, whole_job, workloads
from tests.benchmarks.speed.contenders import WORKER
from tests.benchmarks.speed.on_kafka import MANY_MODELS
from tests.brokers.jars import JarBroker


def show(what, figures, unit):
    middle = median(figures)
    spread = f" ({min(figures):.3g} to {max(figures):.3g})" if len(figures) > 1 else ""
    print(f"  {what}: {middle:.3g} {unit}{spread}", flush=True)
    return middle


def ratio(what, figure):
    show(what, [figure], "times")


class Measures:
    def __init__(self, broker, folder, arguments):
        self._place, self._runs, self._gas = (broker, folder), arguments.runs, arguments.gas
        self._sea = workloads.sea()

    def _cpu(self, workload, counts):
        costs = on_kafka.cpu(*self._place, workload, counts, self._runs)
        what = f"CPU a reading on {workload.name}"
        return costs | {name: show(f"{what}, {name}", costs[name], "us") for name in counts}

    def whole(self):
        counts = {WORKER: 200_000, "floor": 200_000, "quix_fleet": 10_000}
        spent, seen, peak = whole_job.costs(*self._place, 1000, counts, self._runs)
        costs = {
            name: show(f"CPU a reading, the whole job, {name}", spent[name], "us") for name in spent
        }
        ratio("the whole job, over Quix with River", costs[WORKER] / costs["quix_fleet"])
        ratio("the whole job, over the floor", costs[WORKER] / costs["floor"])
        show("a worker's peak memory", [peak], "MB")
        for name in (WORKER, "quix_fleet"):
            print(f"  {name} gave {dict(seen[name])}")
            assert seen[name]["questions"] and seen[name]["events closed"], "nothing was flowing"

    def sea(self):
        slow = {"quix_knn": 20_000, "quix_forest": 10_000, "plain_faust": 1500}
        costs = self._cpu(self._sea, dict.fromkeys((WORKER, MANY_MODELS, "floor"), 200_000) | slow)
        ratio("CPU on Sea, over Quix with kNN", costs[WORKER] / costs["quix_knn"])
        ratio("CPU on Sea, over the floor", costs[WORKER] / costs["floor"])
        ratio("CPU with 100 models, over one", costs[MANY_MODELS] / costs[WORKER])
        show("a worker's peak memory", [costs["peak MB"]], "MB")

    def gas(self):
        slow = {"quix_knn": 5000, "quix_forest": 5000, "plain_faust": 1500}
        workload = workloads.gas(self._gas)
        costs = self._cpu(workload, {WORKER: 50_000, "floor": 50_000} | slow)
        ratio(f"CPU on {workload.name}, over Quix with kNN", costs[WORKER] / costs["quix_knn"])

    def single(self):
        for name in ("tag and value", "Prometheus"):
            workload = workloads.single_values(name)
            costs = on_kafka.cpu_in_order(*self._place, workload, 200_000, self._runs)
            ours, floor = (show(f"CPU a message, {name}, {who}", costs[who], "us") for who in costs)
            ratio(f"CPU on {name}, over the floor", ours / floor)

    def latency(self):
        ours, floor = (
            show(f"99th percentile, {name}", figures, "ms")
            for name in (WORKER, "floor")
            for figures in [on_kafka.latency(name, *self._place, self._sea, self._runs, 5)]
        )
        ratio("99th percentile, over the floor's", ours / floor)

    def label(self):
        waits = on_kafka.label_to_use(*self._place, self._sea, 15)
        show("from a label to its use on two workers", waits, "ms")

    def start(self):
        show("--help", on_kafka.help_seconds(10), "s")
        starts = on_kafka.warm_start(*self._place, self._sea, self._runs)
        show("warm start", starts, "s")

    def training(self):
        fast, reference = (
            show(f"a training step, {engine}", in_process.training_step(self._sea, engine, 5), "ms")
            for engine in ("compiled", "torch")
        )
        ratio("a training step in torch, over compiled", reference / fast)

    def wide(self):
        scoring, products = in_process.wide_scoring(5)
        rate = show("its matrix products", products, "us") / show("945 features", scoring, "us")
        ratio("scoring's rate, over its matrix products'", rate)

    def tenfold(self):
        for dimension in ("readings", "features", "classes", "sources"):
            seconds, memory = in_process.tenfold(dimension)
            ratio(f"ten times the {dimension}, time", seconds)
            ratio(f"ten times the {dimension}, memory", memory)
        (cost, memory), (long_cost, long_memory) = on_kafka.backlogs(
            *self._place, self._sea, 100_000
        )
        ratio("ten times the backlog, time", 10 * long_cost / cost)
        ratio("ten times the backlog, memory", long_memory / memory)

    def history(self):
        kept = {"ranges": growth.ranges, "reviewed events": growth.events}
        for what, measure in kept.items():
            few, many = (
                show(f"one more after {n:,} {what}", times, "ms") for n, times in measure()
            )
            ratio(f"one more, after ten times the {what}", many / few)
        for count, first, later in growth.corrections(*self._place):
            show(f"an owner's first search of {count:,} examples", [first], "ms")
            show("and a later one", later, "ms")

    def fleets(self):
        def cost(sources, signals):
            counts = {WORKER: 100 * sources}
            spent, _, peak = whole_job.costs(*self._place, sources, counts, self._runs, signals)
            what = f"CPU a reading, the whole job, {sources:,} sources of {signals} signals"
            return show(what, spent[WORKER], "us"), peak

        usual, memory = cost(200, whole_job.SIGNALS)
        larger = {"sources": (2000, whole_job.SIGNALS), "signals": (200, 10 * whole_job.SIGNALS)}
        for what, size in larger.items():
            more, more_memory = cost(*size)
            ratio(f"the whole job at ten times the {what}, CPU a reading", more / usual)
            ratio(f"the whole job at ten times the {what}, memory", more_memory / memory)

    def owner(self):
        show(
            "an owner follows",
            owners.rates(*self._place, self._sea, self._runs),
            "million a second",
        )

    def takeover(self):
        clean, killed = (
            show(
                f"a takeover, {what}",
                owners.takeovers(*self._place, self._sea, self._runs, how),
                "s",
            )
            for what, how in (("after a clean stop", "stop"), ("after a kill", "kill"))
        )
        ratio("a takeover after a clean stop, over one after a kill", clean / killed)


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

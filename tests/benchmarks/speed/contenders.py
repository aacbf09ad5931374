"""Starting the worker or a peer on topics of its own, and reading its costs."""

import json
import os
import subprocess
import sys
import time
import venv
from contextlib import closing, contextmanager, suppress
from functools import cache
from pathlib import Path

import pooch
import psutil

from siameseduo.kafka.cluster import clients
from siameseduo.kafka.state.follower import StateFollower
from siameseduo.model.parts import LEDGER
from tests.benchmarks.speed.workloads import TAUGHT, model_name
from tests.brokers.deployment import Deployment, eventually

WORKER = "siameseduo"
_QUIX = ("quixstreams==3.28.1", "river==0.27.0")


@cache
def quix_python():
    """An environment of its own: Quix Streams needs an older confluent-kafka."""
    folder = pooch.os_cache("siameseduo") / "-".join(_QUIX).replace("==", "-")
    if not (done := folder / "installed").exists():
        venv.create(folder, with_pip=True, clear=True)
        subprocess.run([folder / "bin/pip", "install", "-q", *_QUIX], check=True)
        done.touch()
    return folder / "bin/python"


class Contender:
    def __init__(self, deployment, pid):
        self.deployment, self.process, self.sent = deployment, psutil.Process(pid), 0
        self.records_a_row = 1
        self._watcher = clients.consumer(deployment.settings)
        options = {"linger.ms": 20, "queue.buffering.max.messages": 0}
        self._producer = clients.producer(deployment.settings, options)

    def send(self, records):
        for key, value in records:
            self._producer.produce(self.deployment.topics.readings, value, key)
        assert self._producer.flush(60) == 0
        self.sent += len(records)

    def drain(self):
        """Until every reading sent has its prediction."""
        topic, partitions = self.deployment.topics.predictions, self.deployment.settings.partitions

        def predicted():
            return sum(clients.offset_range(self._watcher, topic, n)[1] for n in range(partitions))

        eventually(lambda: predicted() >= self.sent // self.records_a_row, 600, 0.05)

    def cpu_seconds(self):
        """Of all its threads and child processes."""
        family = [self.process, *self.process.children(recursive=True)]
        return sum(sum(member.cpu_times()[:4]) for member in family)

    def peak_megabytes(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) / 1000

    def cost_of(self, records):
        """Microseconds of CPU a reading, to work through these as a backlog."""
        self.process.suspend()
        self.send(records)
        before = self.cpu_seconds()
        self.process.resume()
        self.drain()
        time.sleep(0.5)  # what follows the last prediction is part of the cost
        return (self.cpu_seconds() - before) / len(records) * 1e6

    def close(self):
        self._watcher.close()
        with suppress(psutil.NoSuchProcess):
            self.process.kill()


def _wait_until_taught(deployment, models):
    with closing(StateFollower(deployment.settings, lambda part: part == LEDGER)) as follower:
        follower.start()
        for model in models:
            assert follower.wait_for(lambda m=model: follower.totals(m).labels >= TAUGHT, 600)


@contextmanager
def running(name, broker, folder, workload, models=1, warm=True, session=30, **start):
    """Trained, and warmed up. The session outlasts the pause in which a backlog is built."""
    with Deployment(broker, folder, f"session_timeout = {session}\n{workload.toml}") as deployment:
        deployment.create_topics()
        if name == WORKER:
            process = deployment.start_worker(**start).ready().process
            names = [model_name(number) for number in range(models)] if models > 1 else [None]
            for model in names:
                deployment.send("labels", workload.examples(model), key=(model or "").encode())
            _wait_until_taught(deployment, [model or "default" for model in names])
        else:
            (file := Path(folder) / "examples.json").write_text(json.dumps(workload.examples()))
            python = quix_python() if name.startswith("quix") else sys.executable
            topics = deployment.topics.readings, deployment.topics.predictions
            command = [python, Path(__file__).with_name("peers.py"), name, broker, *topics, file]
            process = subprocess.Popen(
                command, cwd=folder, env=os.environ | {"OMP_NUM_THREADS": "1"}
            )
        contender = Contender(deployment, process.pid)
        contender.records_a_row = workload.records_a_row if name == WORKER else 1
        try:
            if warm:
                contender.send(list(workload.records(0, 1000 * min(models, 30), models)))
                contender.drain()
            yield contender
        finally:
            contender.close()

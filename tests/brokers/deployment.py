"""A deployment under test: its own topics, worker processes, and ways to send and read."""

import json
import os
import re
import subprocess
import sys
import time
import urllib.error
import urllib.request
import uuid
from contextlib import suppress
from pathlib import Path

from confluent_kafka import KafkaException

from siameseduo.errors import BrokerError
from siameseduo.kafka.cluster import clients
from siameseduo.kafka.cluster.topics import create_topics
from siameseduo.kafka.models.control import Models
from siameseduo.settings import load_settings

ROOT = Path(__file__).parents[2]


def is_history(record):
    """The examples topic holds a model's history and versions too."""
    return (record.key or b"").startswith(b"[null,")


def eventually(condition, timeout=150, pause=0.1):
    """The first true value of `condition`."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {timeout} s: {condition}"
        time.sleep(pause)
    return value


def admin_for(address):
    """Waits for a broker that is still starting."""

    def connected():
        with suppress(BrokerError):
            return [clients.connect(load_settings(broker=address))]

    return eventually(connected)[0]


class Worker:
    def __init__(self, command, log, environment):
        self.log_file = log
        with log.open("w") as output:
            self.process = subprocess.Popen(
                command, stdout=output, stderr=output, cwd=ROOT, env=os.environ | environment
            )

    @property
    def log(self):
        return self.log_file.read_text()

    @property
    def url(self):
        def announced():
            assert self.process.poll() is None, self.log
            return re.search(r"listening on (http://[\w.:]+)", self.log)

        return eventually(announced)[1]

    def get(self, path):
        try:
            with urllib.request.urlopen(self.url + path, timeout=20) as response:
                return response.status, response.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, error.read().decode()

    def metric(self, series):
        """None if there is no such series. Leave out the `siameseduo_`."""
        found = re.search(rf"(?m)^siameseduo_{re.escape(series)} (.*)", self.get("/metrics")[1])
        return found and float(found[1])

    def ready(self):
        eventually(lambda: self.get("/readyz")[0] == 200)
        return self

    def stop(self):
        """SIGTERM. Gives the exit code."""
        self.process.terminate()
        return self.process.wait(60)

    def kill(self):
        self.process.kill()
        self.process.wait()


class Deployment:
    def __init__(self, broker, folder, toml=""):
        self.name, self.broker, self.folder = f"t{uuid.uuid4().hex[:8]}", broker, Path(folder)
        self.config = self.folder / f"{self.name}.toml"
        self.workers = []
        self.configure(toml)
        self.producer = clients.producer(self.settings)

    def configure(self, toml):
        self.config.write_text(f'broker = "{self.broker}"\nname = "{self.name}"\n{toml}')
        self.settings = load_settings(self.config)
        self.topics = self.settings.topics
        return self

    def create_topics(self):
        create_topics(clients.connect(self.settings), self.settings)
        return self

    def start_worker(self, *flags, module="siameseduo", environment=None):
        """Without waiting for it: call `ready` on the result."""
        command = [sys.executable, "-m", module, "worker", "--config", self.config]
        log = self.folder / f"{self.name}-{len(self.workers)}.log"
        worker = Worker([*command, "--web", "127.0.0.1:0", *flags], log, environment or {})
        self.workers.append(worker)
        return worker

    def start_shadow(self, *arguments):
        command = [sys.executable, "-m", "siameseduo", "model", "shadow", *arguments]
        log = self.folder / f"{self.name}-{len(self.workers)}.log"
        self.workers.append(shadow := Worker([*command, "--config", self.config], log, {}))
        eventually(lambda: "is running" in shadow.log or shadow.process.poll() is not None)
        assert "is running" in shadow.log, shadow.log
        return shadow

    def run(self, *arguments, input="", environment=None):
        """A `siameseduo` command against this deployment."""
        command = [
            sys.executable,
            "-m",
            "siameseduo",
            *map(str, arguments),
            "--config",
            self.config,
        ]
        variables = os.environ | (environment or {})
        return subprocess.run(
            command, input=input, capture_output=True, text=True, timeout=300, env=variables
        )

    def send(self, topic, messages, key=None, **options):
        """`topic` is a role, such as "readings", or a name. Bytes go as they are."""
        self.send_pairs(topic, ((key, message) for message in messages), **options)

    def send_pairs(self, topic, pairs, **options):
        for key, message in pairs:
            value = message if isinstance(message, bytes | None) else json.dumps(message).encode()
            self.producer.produce(getattr(self.topics, topic, topic), value, key, **options)
        assert self.producer.flush(60) == 0

    def records(self, topic):
        return list(clients.read_topic(self.settings, getattr(self.topics, topic, topic)))

    def messages(self, topic, at_least=0):
        def enough():
            records = (each for each in self.records(topic) if not is_history(each))
            values = [json.loads(record.value) for record in records if record.value]
            return len(values) >= at_least and [values]

        return eventually(enough)[0]

    def dead_letters(self, at_least=0):
        """Each as (its bytes, its cause)."""
        records = eventually(lambda: len(r := self.records("dead_letters")) >= at_least and [r])[0]
        cause = "__connect.errors.exception.message"
        return [(record.value, dict(record.headers)[cause].decode()) for record in records]

    def model(self, name="default", **at_least):
        """The model's summary, once counts such as `labels=20` are reached."""
        models, found = Models(self.settings), None

        def reached():
            nonlocal found
            found = next((one for one in models.summaries() if one["name"] == name), None)
            return found and all(found[key] >= count for key, count in at_least.items()) and found

        try:
            return eventually(reached)
        except AssertionError as error:
            codes = [worker.process.poll() for worker in self.workers]
            error.add_note(f"the model is {found}, and the workers' exit codes are {codes}")
            raise

    def served(self, name="default", **at_least):
        """As `model`, once the workers score with it: each follows the state at its own pace."""
        found = self.model(name, **at_least)
        series = f'model_version{{model="{name}"}}'
        for worker in self.workers:
            if "worker" in worker.process.args and worker.process.poll() is None:
                eventually(lambda w=worker: (w.metric(series) or 0) >= found["version"])
        return found

    def close(self):
        for worker in self.workers:
            worker.kill()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        """Its topics go too, since a broker slows down under those of hundreds of tests."""
        self.close()
        with suppress(BrokerError, KafkaException, TimeoutError):
            admin = clients.connect(self.settings)
            own = [name for name in admin.list_topics(timeout=5).topics if self.name in name]
            for deletion in admin.delete_topics(own).values() if own else ():
                deletion.result(5)

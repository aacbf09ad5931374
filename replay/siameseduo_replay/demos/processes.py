"""The broker and the worker that the demo starts, and stops again."""

import os
import re
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import orjson
from confluent_kafka import KafkaException, Producer

from siameseduo.cli import main
from siameseduo.errors import BrokerError
from siameseduo.kafka.cluster import clients
from siameseduo.settings import Settings
from siameseduo.settings.model import ModelSettings
from siameseduo_replay.reports.terminal import notices

_START_SECONDS, _STOP_SECONDS = 180, 10


@contextmanager
def embedded_broker() -> Iterator[str]:
    """librdkafka's mock cluster, on loopback. It lives as long as the client that holds it."""
    holder = Producer({"test.mock.num.brokers": 1, "logger": clients.log})
    (broker,) = holder.list_topics(timeout=clients.TIMEOUT).brokers.values()
    yield f"{broker.host}:{broker.port}"


def delete_topics(settings: Settings) -> None:
    """Delete the topics that bear the deployment's name."""
    own = [name for name in settings.topics.model_dump().values() if name.startswith(settings.name)]
    with suppress(KafkaException, BrokerError):
        admin = clients.connect(settings)
        if not clients.is_embedded(admin):
            for deletion in admin.delete_topics(own, request_timeout=_STOP_SECONDS).values():
                deletion.result()


class WorkerProcess:
    """A worker in a process of its own, as it would be deployed."""

    def __init__(
        self, settings: Settings, config: Path | None, model: str, chosen: ModelSettings
    ) -> None:
        flags = ["--broker", settings.broker, "--name", settings.name, "--web", settings.web]
        flags += ["--config", str(config)] if config else []
        own = {
            "SIAMESEDUO_MODELS": orjson.dumps({model: chosen.model_dump(exclude_unset=True)}),
            "SIAMESEDUO_START_FROM": b"earliest",
            "SIAMESEDUO_CONSOLE__ENABLED": orjson.dumps(settings.console.enabled),
            "SIAMESEDUO_LOG_LEVEL": b"info",
            "SIAMESEDUO_LOG_FORMAT": b"text",
        }
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "siameseduo_replay.demos.processes", "worker", *flags],
            env=os.environ | {name: value.decode() for name, value in own.items()},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            start_new_session=True,  # Ctrl-C goes to the demo, which stops things in order
        )
        self._url: str | None = None
        self._last_line = "no message"
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def _listen(self) -> None:
        for line in self._process.stdout or ():
            self._last_line = line.strip().removeprefix("siameseduo: ")
            if found := re.search(r"listening on (http\S+)", line):
                self._url = found[1]

    def check(self) -> None:
        if self._process.poll() is not None:
            self._listener.join(1)
            raise BrokerError(f"the worker stopped: {self._last_line}")

    def url(self) -> str:
        """Waits until the worker has started."""
        deadline = time.monotonic() + _START_SECONDS
        while self._url is None:
            self.check()
            if time.monotonic() > deadline:
                raise BrokerError(f"the worker has not started in {_START_SECONDS} s")
            time.sleep(0.05)
        return self._url

    def serve_while(self, is_watched: Callable[[], bool]) -> None:
        """Keep the console up after the stream, for as long as someone may be looking."""
        if is_watched():
            notices.print("The stream has ended. The console stays for now; Ctrl-C stops it.")
        while is_watched():
            self.check()
            time.sleep(0.2)

    def close(self) -> None:
        self._process.terminate()
        try:
            self._process.wait(_STOP_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()


def _exit_with_parent() -> None:
    """Standard input closes when the demo ends, even if it is killed."""
    os.read(0, 1)
    os._exit(1)


if __name__ == "__main__":  # as `WorkerProcess` starts it
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    main()

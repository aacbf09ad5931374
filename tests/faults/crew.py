"""The workers under test, and the supervisor that starts them again."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from tests.brokers.deployment import ROOT
from tests.faults.proxy import Proxy


@dataclass
class Seat:
    """A worker's place, with its own way to each broker."""

    proxies: list[Proxy]
    process: psutil.Process | None = None
    log: Path | None = None
    vacant_until: float = float("inf")
    leaves_at: float = float("inf")
    frozen_at: float | None = None
    was_signalled: bool = False

    def status(self):
        with suppress(psutil.NoSuchProcess):
            if self.process and (status := self.process.status()) != psutil.STATUS_ZOMBIE:
                return status
        return None

    def send(self, number):
        with suppress(psutil.NoSuchProcess):
            if process := self.process:
                self.was_signalled |= number in (signal.SIGKILL, signal.SIGTERM)
                process.send_signal(number)


class Crew:
    def __init__(self, folder, proxies, sabotage):
        self.orders, self._folder = folder / "orders", folder
        self.orders.mkdir()
        self.seats = [Seat(own) for own in proxies]
        self.started, self.exits = 0, []  # the last words of workers that ended by themselves
        command = [sys.executable, "-m", "tests.faults.launcher", self.orders]
        self._launcher = subprocess.Popen(
            command + ([sabotage] if sabotage else []),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            cwd=ROOT,
            env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
            start_new_session=True,
        )
        self._closing = threading.Event()

    def supervise(self, config, freeze_seconds):
        assert self._launcher.stdout.readline(), "the launcher did not start"
        self._config, self._freeze_seconds = config, freeze_seconds
        threading.Thread(target=self._supervise, daemon=True).start()

    def running(self):
        return [s for s in self.seats if s.status() not in (None, psutil.STATUS_STOPPED)]

    def close(self):
        self._closing.set()
        os.killpg(self._launcher.pid, signal.SIGKILL)
        self._launcher.communicate()

    def _supervise(self):
        while not self._closing.wait(0.2):
            for seat in self.seats:
                self._tend(seat, time.monotonic())

    def _tend(self, seat, now):
        status = seat.status()
        if status == psutil.STATUS_STOPPED:
            seat.frozen_at = seat.frozen_at or now
            if now - seat.frozen_at > self._freeze_seconds:
                seat.frozen_at = None
                seat.send(signal.SIGCONT)
        elif status and now > seat.leaves_at:
            seat.leaves_at = seat.vacant_until = float("inf")
            seat.send(signal.SIGTERM)
        elif status is None and seat.process:
            log = seat.log.read_text(errors="replace")
            if not (seat.was_signalled or "obeying: kill" in log or "obeying: a fatal" in log):
                self.exits.append(log.strip().rpartition("\n")[2])
            seat.process, seat.vacant_until = None, max(seat.vacant_until, now + 0.5)
        elif status is None and now >= seat.vacant_until:
            self._start(seat)

    def _start(self, seat):
        self.started += 1
        seat.log = self._folder / f"worker-{self.started}.log"
        seat.log.touch()
        brokers = ",".join(f"127.0.0.1:{proxy.port}" for proxy in seat.proxies)
        flags = ["--broker", brokers, "--web", "127.0.0.1:0"]
        arguments = ["worker", "--config", str(self._config), *flags]
        request = {"arguments": arguments, "log": str(seat.log)}
        print(json.dumps(request), file=self._launcher.stdin, flush=True)
        seat.was_signalled, seat.frozen_at = False, None
        with suppress(psutil.NoSuchProcess):
            seat.process = psutil.Process(int(self._launcher.stdout.readline()))

"""Apache Kafka from its jars on Maven Central: a KRaft node on loopback."""

import hashlib
import random
import re
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

import pooch

from tests.brokers.deployment import admin_for

POM = Path(__file__).with_name("pom.xml")


def missing_tools():
    """A Java that is too old for Kafka counts as missing, and so does macOS's placeholder."""
    missing = [tool for tool in ("java", "mvn") if not shutil.which(tool)]
    if "java" not in missing:
        said = subprocess.run(["java", "-version"], capture_output=True, text=True).stderr
        if not (version := re.search(r'version "(\d+)', said)) or int(version[1]) < 17:
            missing.insert(0, "java 17")
    return missing


@cache
def jars():
    folder = (
        pooch.os_cache("siameseduo") / f"kafka-{hashlib.sha256(POM.read_bytes()).hexdigest()[:8]}"
    )
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            shutil.copy(POM, scratch)
            goal = ["dependency:copy-dependencies", "-DoutputDirectory=jars"]
            subprocess.run(["mvn", "-q", "-B", *goal], cwd=scratch, check=True)
            with suppress(OSError):  # another process has been quicker
                Path(scratch, "jars").rename(folder)
    return folder


def java(main, *arguments, options=("-XX:TieredStopAtLevel=1",)):
    flags = ["-Xmx1g", "-XX:+UseSerialGC", *options]
    return ["java", *flags, "-cp", f"{jars()}/*", main, *map(str, arguments)]


def console_tool(name, address):
    """The command for one of Kafka's own console clients."""
    mains = {"producer": "ConsoleProducer", "consumer": "consumer.ConsoleConsumer"}
    return java(f"org.apache.kafka.tools.{mains[name]}", "--bootstrap-server", address)


def free_ports(count):
    """Below those that the system gives to connections, which may take a dead broker's port."""
    ports = []
    while len(ports) < count:
        port = random.SystemRandom().randrange(10_000, 32_000)
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            ports += [port] * (port not in ports)
    return ports


def free_port():
    return free_ports(1)[0]


class JarBroker:
    def __init__(self, folder, properties=None, listeners=None, detached=False, ports=None):
        """`listeners` maps a further listener's name to (protocol, port, advertised port).

        A `detached` broker has a session, and so a share of a busy machine, of its own.
        `ports` are the clients' and the controller's.
        """
        self.folder, self.process, self._detached = Path(folder), None, detached
        self.port, controller = ports or free_ports(2)
        self.address = f"127.0.0.1:{self.port}"
        listeners = {
            "PLAINTEXT": ("PLAINTEXT", self.port, self.port),
            "CONTROLLER": ("PLAINTEXT", controller, controller),
        } | (listeners or {})

        def each(template):
            return ",".join(template.format(name, *rest) for name, rest in listeners.items())

        properties = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@127.0.0.1:{controller}",
            "controller.listener.names": "CONTROLLER",
            "inter.broker.listener.name": "PLAINTEXT",
            "listeners": each("{0}://127.0.0.1:{2}"),
            "advertised.listeners": each("{0}://127.0.0.1:{3}"),
            "listener.security.protocol.map": each("{0}:{1}"),
            "log.dirs": self.folder / "data",
            "auto.create.topics.enable": "false",
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 2,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "transaction.state.log.num.partitions": 2,
            "group.initial.rebalance.delay.ms": 0,
            "log.cleaner.backoff.ms": 500,
            "log.cleaner.dedupe.buffer.size": 16 << 20,
            "log.index.size.max.bytes": 1 << 16,  # tests make thousands of partitions
            "log.retention.check.interval.ms": 5000,
            "log.segment.delete.delay.ms": 1000,
        } | (properties or {})
        self.config = self.folder / "server.properties"
        self.config.write_text("".join(f"{key}={value}\n" for key, value in properties.items()))
        storage = ["format", "-t", "c2lhbWVzZWR1by10ZXN0cw", "-c", self.config]
        subprocess.run(java("kafka.tools.StorageTool", *storage), check=True, capture_output=True)

    def start(self, options=("-XX:TieredStopAtLevel=1",)):
        log = self.folder / "broker.log"
        with log.open("a") as output:
            command = java("kafka.Kafka", self.config, options=options)
            self.process = subprocess.Popen(
                command, stdout=output, stderr=output, start_new_session=self._detached
            )
        deadline = time.monotonic() + 120
        while self.process.poll() is None and time.monotonic() < deadline:
            with socket.socket() as probe:
                if not probe.connect_ex(("127.0.0.1", self.port)):
                    return self
            time.sleep(0.1)
        self.kill()
        raise RuntimeError(f"Kafka did not start:\n{log.read_text()[-3000:]}")

    def admin(self):
        """Once the broker answers."""
        return admin_for(self.address)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def tool(self, name):
        return console_tool(name, self.address)

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()

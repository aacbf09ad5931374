import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

os.environ.setdefault("OMP_NUM_THREADS", "1")

from tests.brokers import jars
from tests.brokers.deployment import Deployment, admin_for

COMPOSE_FILE = Path(__file__).parents[1] / "docker-compose.yml"
FIRST = ("faults/", "learning/", "checks/", "integration/test_sources.py")


def pytest_collection_modifyitems(items):
    """The fault run starves all beside it, so those are tests that wait for nothing.

    The other files that start brokers come next, so that none is left to run alone at the end.
    """

    def turn(item):
        turns = (at for at, start in enumerate(FIRST) if item.nodeid.startswith(f"tests/{start}"))
        return next(turns, len(FIRST)), item.path not in slow

    for item in items:
        if {"kafka", "own_kafka"} & set(item.fixturenames):
            item.add_marker("kafka")
    slow = {item.path for item in items if item.get_closest_marker("kafka")}
    items.sort(key=turn)


def is_ci():
    return os.environ.get("CI", "").lower() not in ("", "0", "false")


def unavailable(reason):
    """Skip on a developer's machine; fail in CI, which must run everything."""
    (pytest.fail if is_ci() else pytest.skip)(reason)


def works(*command):
    """A Docker client may have no engine, or no compose plug-in."""
    return shutil.which(command[0]) and subprocess.run(command, capture_output=True).returncode == 0


def docker_runs():
    return works("docker", "compose", "version") and works("docker", "info")


@dataclass
class DockerBroker:
    address: str
    project: str

    def tool(self, name):
        compose = ["docker", "compose", "-f", COMPOSE_FILE, "-p", self.project, "exec", "-T"]
        script = f"/opt/kafka/bin/kafka-console-{name}.sh"
        return [*compose, "kafka", script, "--bootstrap-server", "kafka:19092"]


@dataclass
class RunningBroker:
    address: str

    def tool(self, name):
        return jars.console_tool(name, self.address)


@pytest.fixture(scope="session")
def docker_compose_file():
    return str(COMPOSE_FILE)


@pytest.fixture(scope="session")
def docker_setup():
    return ["up --wait kafka"]


@pytest.fixture(scope="session")
def kafka(request, tmp_path_factory):
    """Real Apache Kafka, with an `address`. The embedded broker never stands in for it.

    TEST_BROKER=HOST:PORT names one that is already running, which saves its start.
    """
    if address := os.environ.get("TEST_BROKER"):
        broker = RunningBroker(address)
    elif docker_runs():
        port = os.environ["KAFKA_PORT"] = str(jars.free_port())
        request.getfixturevalue("docker_services")
        project = request.getfixturevalue("docker_compose_project_name")
        broker = DockerBroker(f"127.0.0.1:{port}", project)
    elif missing := jars.missing_tools():
        unavailable(
            f"real Kafka needs Docker with Compose, or Java 17 and Maven; no {missing[0]} here"
        )
    else:
        broker = jars.JarBroker(tmp_path_factory.mktemp("kafka")).start()
        request.addfinalizer(broker.kill)
    admin_for(broker.address)
    return broker


@pytest.fixture(scope="session")
def own_kafka():
    """For tests that configure or kill a broker of their own."""
    if missing := jars.missing_tools():
        unavailable(f"a broker of the test's own needs Java 17 and Maven; no {missing[0]} here")
    return jars.JarBroker


@pytest.fixture
def deployment(kafka, tmp_path):
    with Deployment(kafka.address, tmp_path) as deployment:
        yield deployment
        for worker in deployment.workers:
            print(worker.log)  # shown if the test failed

import re
import socket
import subprocess
import sys
import time

import numpy as np
import pytest

from siameseduo.kafka.cluster.clients import connect
from siameseduo.settings import load_settings


@pytest.fixture
def drifting(tmp_path):
    """Two classes that change places at reading 150."""
    rng = np.random.default_rng(0)
    classes = rng.integers(2, size=500)
    classes[:20] = np.arange(20) % 2
    levels = rng.normal(500 + 80 * (classes ^ (np.arange(500) >= 170)), 10)
    path = tmp_path / "drifting.csv"
    np.savetxt(path, np.c_[levels, classes], "%g", ",", header="level,label", comments="")
    return path


def test_the_default_method_learns_through_a_drift(command, drifting):
    run = ["--budget", 0.1, "--drift-at", 150, "--report-at", 153, "--no-console", "--json"]
    result = command("demo", drifting, *run)
    assert result.json["predictions"] == result.json["readings"] == 480
    assert result.json["gmean_at"] < 0.5 < result.json["gmean_final"]
    assert "drift:" in result.err
    assert "http://" not in result.err


def test_on_kafka_each_reading_is_predicted_and_no_topic_is_left(command, drifting, kafka):
    run = ["--method", "actiq", "--rate", 500, "--broker", kafka.address, "--json"]
    result = command("demo", drifting, *run).json
    assert result["predictions"] == result["readings"] == 480
    assert result["labels_used"] > 0
    admin, deadline = connect(load_settings(broker=kafka.address)), time.monotonic() + 10
    while left := [name for name in admin.list_topics(timeout=10).topics if "-demo-" in name]:
        assert time.monotonic() < deadline, left
        time.sleep(0.1)


def test_its_worker_ends_even_if_it_is_killed():
    start = [sys.executable, "-c", "from siameseduo.cli import main; main()", "demo"]
    with subprocess.Popen(start, stderr=subprocess.PIPE, text=True) as demo:
        try:
            line = next(line for line in demo.stderr if "http://" in line)
            address = "127.0.0.1", int(re.search(r"http://127.0.0.1:(\d+)", line)[1])
            socket.create_connection(address).close()
        finally:
            demo.kill()
    with pytest.raises(ConnectionError):
        for _ in range(200):
            socket.create_connection(address).close()
            time.sleep(0.05)


def test_a_mistake_is_named_before_anything_starts(command):
    assert "options.depth" in command("demo", "--option", "depth=1").refusal
    assert "--rate" in command("demo", "--rate", 0).refusal

"""From a topic, through `init` and `worker` with no editing, to an event."""

import shutil
import subprocess
import time
from contextlib import contextmanager, suppress

import httpx
import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families

from siameseduo.settings import load_settings
from siameseduo.times import format_time
from tests.brokers import jars
from tests.brokers.deployment import eventually
from tests.cli.commands import json_of
from tests.conftest import unavailable
from tests.messages import telemetry
from tests.messages.producers import RegistryServer, protobuf_serializer, protobuf_type

STEP, HEALTHY, FAULTY = 600, 170, 8
START = (time.time() // STEP - HEALTHY - FAULTY) * STEP


def plant(steps):
    """A day and some hours of two mixers. Then the second's bearing runs hot."""
    for step in steps:
        for number in (1, 2):
            heat, speed = np.random.default_rng([step, number]).normal([40, 900], [0.5, 5]).round(2)
            heat += 25 * (number == 2 and step >= HEALTHY)
            signals = {"bearing": float(heat), "speed": int(speed), "batches_total": 3.0 * step}
            yield f"mixer-{number}", START + STEP * step, signals


def send(deployment, pairs):
    deployment.send_pairs("readings", pairs)


def opened(deployment):
    return [each for each in deployment.messages("events", 1) if each["kind"] == "opened"]


def initialised(deployment, *flags):
    """The deployment then has the settings that `init` wrote, and no others."""
    about = "--broker", deployment.broker, "--name", deployment.name, *flags
    output = deployment.folder / "plant.toml"
    said = json_of("init", deployment.topics.readings, *about, "--output", output)
    assert said["next"] == [f"siameseduo worker --config {output}"]
    deployment.config, deployment.settings = output, load_settings(output)
    return said


@pytest.fixture
def registry():
    with RegistryServer() as server:
        yield server


def protobuf(registry):
    kind = protobuf_type(machine="string", bearing="double", speed="int32", batches_total="double")
    serialize = protobuf_serializer(registry, kind)
    return lambda source, at, signals: [
        (None, serialize(kind(machine=source, taken={"seconds": int(at)}, **signals)))
    ]


@pytest.mark.parametrize(
    "format", ["one_value", "prometheus", "otlp", "otlp_json", "senml", "protobuf"]
)
def test_each_format_gives_an_event_that_names_its_source_and_signal(deployment, registry, format):
    write = protobuf(registry) if format == "protobuf" else getattr(telemetry, format)
    deployment.configure("partitions = 1").create_topics()
    send(deployment, (pair for each in plant(range(HEALTHY + FAULTY)) for pair in write(*each)))
    said = initialised(deployment, *["--registry", registry.url] * (format == "protobuf"))
    assert (said["chosen"]["counters"], said["unsure"]) == (["batches_total"], [])
    deployment.start_worker()
    deployment.model(readings=2 * (HEALTHY + FAULTY))
    [event] = opened(deployment)
    assert (event["source"], event["signals"][0]["name"]) == ("mixer-2", "bearing")
    assert not deployment.records("dead_letters")


def test_sparkplug_s_aliases_outlive_a_restart_and_a_death_is_an_event(deployment):
    node = telemetry.EdgeNode()
    deployment.create_topics()

    def report(steps):
        for each in plant(steps):
            send(deployment, node(*each))

    send(deployment, [node.birth(START, session=3)])
    report(range(HEALTHY))
    initialised(deployment)
    worker = deployment.start_worker()
    deployment.model(readings=2 * HEALTHY)
    assert worker.stop() == 0
    report(range(HEALTHY, HEALTHY + FAULTY))
    deployment.start_worker()
    [event] = opened(deployment)
    assert (event["source"], event["signals"][0]["name"]) == ("plant/edge/mixer-2", "bearing")
    span = {"from": format_time(START + STEP * HEALTHY), "to": format_time(time.time())}
    deployment.send("labels", [span | {"source": event["source"], "label": "hot"}])
    assert deployment.messages("examples", 1)[0]["features"]["bearing"] > 60
    send(deployment, [node.death(session=3)])
    eventually(lambda: len(opened(deployment)) >= 3)
    silent = {each["source"] for each in opened(deployment) if each["type"] == "silent"}
    assert silent == {"plant/edge/mixer-1", "plant/edge/mixer-2"}
    assert not deployment.records("dead_letters")


@pytest.mark.parametrize("end", ["stop", "kill"])
def test_a_row_that_is_open_when_its_worker_ends_is_whole(deployment, end):
    settings = 'align = 60\n[input]\nprefix = "t"\nfeatures = "v"'
    worker = deployment.configure(settings).create_topics().start_worker()

    def values(*each):
        stamped = [{"id": f"{t}{n}", "timestamp": START + 600 * n, "t": t, "v": n} for t, n in each]
        deployment.send("readings", stamped, key="fan")

    values(*[(tag, n) for n in range(4) for tag in "ab"], ("a", 4))
    deployment.model(readings=4)
    getattr(worker, end)()
    values(("b", 4), ("a", 5), ("b", 5))
    deployment.start_worker()
    eventually(
        lambda: {p["id"] for p in deployment.messages("predictions")} == {f"a{n}" for n in range(6)}
    )
    assert {record.key for record in deployment.records("predictions")} == {b"fan"}


@contextmanager
def node_exporter():
    if not (program := shutil.which("prometheus-node-exporter")):
        unavailable("this test needs Debian's `prometheus-node-exporter` on PATH")
    address = f"127.0.0.1:{jars.free_port()}"
    # These read only /proc and /sys; some others would call on the machine's services.
    collectors = (
        "cpu",
        "diskstats",
        "loadavg",
        "meminfo",
        "netdev",
        "stat",
        "time",
        "uname",
        "vmstat",
    )
    flags = ["--collector.disable-defaults", *(f"--collector.{name}" for name in collectors)]
    process = subprocess.Popen(
        [program, f"--web.listen-address={address}", *flags], stderr=subprocess.DEVNULL
    )

    def scrape():
        with suppress(httpx.TransportError):
            return httpx.get(f"http://{address}/metrics", trust_env=False).text

    try:
        yield address, lambda: eventually(scrape)
    finally:
        process.kill()
        process.wait()


def test_a_real_node_exporter_gives_one_source_and_rates(deployment):
    deployment.create_topics()
    scrapes, counters, start = [], set(), int(time.time()) - 300
    with node_exporter() as (address, scrape):
        for number in range(12):  # as if 15 seconds apart
            families = list(text_string_to_metric_families(scrape()))
            samples = [sample for family in families for sample in family.samples]
            counters |= {s.name for f in families if f.type == "counter" for s in f.samples}
            about = {"instance": address, "job": "node"}
            send(
                deployment,
                (
                    telemetry.prometheus_sample(
                        s.name, s.labels | about, s.value, start + 15 * number
                    )
                    for s in samples
                ),
            )
            scrapes.append({s.name: s.value for s in samples})
    initialised(deployment)
    assert len(deployment.config.read_text().splitlines()) < 70
    deployment.start_worker()
    model = deployment.model(readings=12)
    assert {each["source"] for each in deployment.messages("predictions", 12)} == {address}
    metrics = {name.removesuffix(":rate").partition("{")[0]: name for name in model["features"]}
    own = {name for name in scrapes[0] if name.startswith(("go_", "process_", "promhttp_"))}
    assert own and own.isdisjoint(metrics)
    counters -= own
    assert len(counters) > 20
    assert [name for name in counters if not metrics[name].endswith(":rate")] == []
    assert metrics["node_load1"] == "node_load1"
    api = f"{deployment.workers[0].url}/api/signals"
    about = {"source": address, "signal": "node_context_switches_total"}
    [rates] = eventually(lambda: httpx.get(api, params=about, trust_env=False).json().get("trend"))[
        "signals"
    ].values()
    rises = np.diff([each["node_context_switches_total"] for each in scrapes])
    assert rates == [None, *(pytest.approx(rise / 15, rel=1e-3) for rise in rises)]
    assert not deployment.records("dead_letters")

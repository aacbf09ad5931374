"""What a worker survives, beyond the fault checker's run."""

import json
import threading
import time
from contextlib import ExitStack, closing

import numpy as np
from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource, ResourceType

from siameseduo import ActiveLearner
from siameseduo.kafka.cluster import clients
from siameseduo.kafka.models.control import Models
from siameseduo.kafka.state.chunks import read_state
from siameseduo.kafka.state.follower import StateFollower
from siameseduo.kafka.state.journal import home
from siameseduo.kafka.state.lease import Changes, Lease
from siameseduo_replay.demos.processes import embedded_broker
from tests.brokers.deployment import Deployment, eventually
from tests.brokers.raw import send_with_a_spoilt_header
from tests.integration.plant import readings, starters


def compact_at_once(deployment):
    values = {"segment.ms": 100, "min.compaction.lag.ms": 0, "max.compaction.lag.ms": 100}
    entries = [
        ConfigEntry(name, str(value), incremental_operation=AlterConfigOpType.SET)
        for name, value in values.items()
    ]
    state = ConfigResource(ResourceType.TOPIC, deployment.topics.state, incremental_configs=entries)
    admin = clients.connect(deployment.settings)
    admin.incremental_alter_configs([state])[state].result()


def test_a_new_worker_recovers_a_model_of_20_mb_after_compaction(deployment, tmp_path):
    rng = np.random.default_rng(0)

    def example(label):
        return (rng.random(16_000) * 0.1 + 0.9 * (label == "hot")).round(3).tolist()

    learner = ActiveLearner(method="baseline")
    learner.teach([(example(label), label) for label in ("hot", "cold")])
    learner.save(tmp_path / "large")
    compact_at_once(deployment.create_topics())
    models = Models(deployment.settings)
    for _ in range(2):
        models.import_(tmp_path / "large", "large", replacing=True)
    stored = read_state(deployment.settings).models["large"]
    size, partition = sum(map(len, stored.values())), home("large", 4)
    assert size > 20e6

    with closing(Lease(deployment.settings, partition)) as lease:

        def is_compacted():
            lease.commit(Changes(), 0)  # only a write rolls the segment
            records = clients.read_topic(deployment.settings, deployment.topics.state, [partition])
            return sum(len(record.value or b"") for record in records) < 1.1 * size

        eventually(is_compacted, pause=1)

    version = models.summary("large")["version"]
    deployment.send("readings", [{"model": "large", "features": (reading := example("hot"))}])
    deployment.start_worker()
    [prediction] = deployment.messages("predictions", 1)
    expected = learner.observe(reading).prediction.probabilities
    assert prediction["model_version"] == version
    assert np.allclose(
        [prediction["probabilities"][name] - expected[name] for name in expected], 0, atol=1e-4
    )
    deployment.send("labels", [{"model": "large", "label": "cold", "features": example("cold")}])
    assert deployment.model("large", labels=3)["version"] > version


def test_a_header_that_is_not_text_and_a_damaged_model_stop_nothing_else(deployment):
    deployment.configure('method = "actiq"').create_topics()
    with closing(Lease(deployment.settings, home("default", 4))) as lease:
        broken = next(f"m{n}" for n in range(99) if home(f"m{n}", 4) == lease.partition)
        lease.commit(Changes({(broken, "weights"): b"rubbish", (broken, "ledger"): b"rubbish"}))
    good = [json.dumps(reading).encode() for reading in readings(3)]
    labels = [json.dumps(label).encode() for label in starters(3)]
    for topic, values in ((deployment.topics.readings, good), (deployment.topics.labels, labels)):
        send_with_a_spoilt_header(deployment.broker, topic, [*values, b"?"], values[1])
        send_with_a_spoilt_header(deployment.broker, topic, [b"!"], b"!")
    deployment.send("readings", readings(1, "x", model=broken))
    deployment.send("labels", starters(1, model=broken))
    deployment.send("journal", [b"a stranger's"], partition=lease.partition)

    worker = deployment.start_worker()
    assert sorted(p["id"] for p in deployment.messages("predictions", 3)) == ["r0", "r1", "r2"]
    assert len(deployment.messages("examples", 3)) == 3
    causes = [cause for _, cause in deployment.dead_letters(7)]
    assert sum("is damaged" in cause for cause in causes) == 2
    assert sum("not JSON" in cause for cause in causes) == 4
    assert [record.value for record in deployment.records("readings")].count(good[1]) == 1
    assert worker.stop() == 0


def test_a_topic_that_never_falls_quiet_can_be_read_to_its_end(deployment):
    deployment.create_topics()
    writer, stop = clients.producer(deployment.settings), threading.Event()

    def write():
        while not stop.is_set():
            writer.produce(deployment.topics.state, b"x", b"not a chunk", partition=0)
            time.sleep(0.001)

    deployment.send("state", [b"first"], b"key", partition=0)
    threading.Thread(target=write, daemon=True).start()
    follower = StateFollower(deployment.settings, wait_ms=2000)
    try:
        follower.start()
        assert follower.wait_for(lambda: follower.caught_up, 60)
        assert deployment.records("state")[0].value == b"first"
    finally:
        stop.set()
        follower.close()


def test_a_worker_that_gets_nowhere_exits_with_the_cause(tmp_path):
    with ExitStack() as stack:
        with embedded_broker() as address:
            deployment = stack.enter_context(Deployment(address, tmp_path, "stall_timeout = 8"))
            worker = deployment.start_worker()
            eventually(lambda: "assigned" in worker.log or "exiting" in worker.log)
        assert worker.process.wait(90) == 1
        assert "exiting: no progress in" in worker.log

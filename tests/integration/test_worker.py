import json
import subprocess

from confluent_kafka.admin import NewPartitions, NewTopic

from siameseduo.kafka.cluster import clients
from tests.brokers.deployment import Deployment, eventually
from tests.brokers.jars import free_port
from tests.integration.plant import accuracy, answers, readings, starters


def test_models_learn_and_survive_a_restart(deployment):
    deployment.configure('budget = 0.1\n[models.paper]\nmethod = "siameseduo"\nbudget = 0.2')
    worker = deployment.start_worker().ready()
    deployment.send("labels", starters(model="paper"))
    deployment.served("paper", labels=20)
    deployment.send("readings", readings(300, model="paper"), key=b"pump-7")
    deployment.send("readings", [{"temp": 0.3, "rpm": 0.1}])

    by_model = {p["model"]: p for p in deployment.messages("predictions", 301)}
    assert by_model["default"]["label"] is None
    assert by_model["default"]["id"].startswith(f"{deployment.topics.readings}:")
    assert by_model["paper"]["source"] == "pump-7"
    assert set(by_model["paper"]["probabilities"]) == {"hot", "cold"}
    keys = {r.key for r in deployment.records("predictions") if b"paper" in r.value}
    assert keys == {b"pump-7"}

    before = deployment.model("paper", readings=300)
    assert before["method"] == "siameseduo"
    assert before["open_queries"] > 20
    assert worker.stop() == 0

    queries = [query for query in deployment.messages("queries") if query["model"] == "paper"]
    assert len(queries) == before["open_queries"]
    deployment.send("labels", answers(queries))
    deployment.start_worker().ready()
    after = deployment.served("paper", labels=20 + len(queries))
    assert after["version"] > before["version"]
    assert (after["readings"], after["open_queries"]) == (300, 0)

    deployment.send("readings", later := readings(200, "later", seed=1, model="paper"))
    predictions = deployment.messages("predictions", 501)
    assert len(predictions) == 501
    assert accuracy(predictions, later) > 0.85
    assert deployment.dead_letters() == []


def test_unusable_messages_become_dead_letters(deployment):
    deployment.configure("max_models = 2")
    worker = deployment.start_worker().ready()
    deployment.send("labels", starters() + starters(model="second"))
    deployment.served(labels=20)
    deployment.served("second", labels=20)
    bad_readings = {
        b"\xff\xfe": "JSON",
        b'{"features": [1, 2, 3]}': "3 features",
        b'{"timestamp": "noon", "temp": 1}': "noon",
        b'{"model": "third", "temp": 1}': "limit of 2 models",
        b"": "empty",
    }
    bad_labels = {
        b'{"id": "nobody", "label": "hot"}': "no query has id 'nobody'",
        b'{"id": "s1"}': "no 'label'",
        b'{"label": "hot", "features": {"temp": "warm", "rpm": 1}}': "'temp'",
        b'{"id": "s1", "label": [1]}': "must be text",
        b'{"model": "fourth", "label": "a", "features": [1]}': "limit of 2 models",
    }
    deployment.send("readings", [*bad_readings, None, None, *readings(1)], partition=0)
    deployment.send("labels", bad_labels)

    expected = bad_readings | bad_labels
    letters = dict(deployment.dead_letters(len(expected)))
    assert letters.keys() == expected.keys()
    assert [cause for value, cause in letters.items() if expected[value] not in cause] == []
    assert deployment.messages("predictions", 1)[0]["id"] == "r0"
    assert 'siameseduo_dead_letters_total{stage="score"} 5.0' in worker.get("/metrics")[1]
    assert "siameseduo_tombstones_total 2.0" in worker.get("/metrics")[1]
    assert json.loads(deployment.run("inspect", "--json").stdout)["tombstones"] == 2


def test_two_workers_and_kafkas_own_console_clients(kafka, deployment):
    def produce(topic, messages):
        lines = "".join(f"{message['id']}|{json.dumps(message)}\n" for message in messages)
        keyed = ["--reader-property", "parse.key=true", "--reader-property", "key.separator=|"]
        command = [*kafka.tool("producer"), "--topic", topic, *keyed]
        subprocess.run(command, input=lines, text=True, check=True, capture_output=True)

    def consume(topic, count):
        bounds = ["--from-beginning", "--max-messages", str(count), "--timeout-ms", "60000"]
        command = [*kafka.tool("consumer"), "--topic", topic, *bounds]
        lines = subprocess.run(command, text=True, check=True, capture_output=True).stdout
        return [json.loads(line) for line in lines.splitlines() if line.startswith("{")]

    deployment.configure("budget = 0.1").create_topics()
    workers = [deployment.start_worker(), deployment.start_worker()]
    eventually(lambda: all("assigned 8 partitions" in worker.log for worker in workers))
    produce(deployment.topics.labels, starters(6))
    deployment.served(labels=6)
    produce(deployment.topics.readings, readings(400))
    asked = deployment.model(readings=400)["queries"]
    produce(deployment.topics.labels, answers(consume(deployment.topics.queries, asked)))
    version = deployment.served(labels=6 + asked)["version"]
    produce(deployment.topics.readings, later := readings(200, "later", seed=1))

    predictions = consume(deployment.topics.predictions, 600)
    assert asked >= 20
    assert accuracy(predictions, later) > 0.85
    assert min(p["model_version"] for p in predictions if "later" in p["id"]) >= version
    for worker in workers:
        assert worker.metric('readings_total{model="default"}') > 0


def test_every_codec_and_a_first_start_at_the_latest(deployment):
    deployment.create_topics().send("readings", readings(5, "old"))
    deployment.send("labels", starters())
    deployment.start_worker("--start-from", "latest").ready()
    deployment.model(labels=20)
    codecs = ("gzip", "snappy", "lz4", "zstd")
    for codec in codecs:
        producer = clients.producer(
            deployment.settings, {"compression.type": codec, "linger.ms": 99}
        )
        for reading in readings(50, codec):
            producer.produce(deployment.topics.readings, json.dumps(reading), partition=0)
        producer.flush()
    ids = {prediction["id"] for prediction in deployment.messages("predictions", 200)}
    assert ids == {f"{codec}{number}" for codec in codecs for number in range(50)}


def test_more_journal_partitions_move_no_model(deployment):
    names = [f"m{number}" for number in range(6)]
    worker = deployment.start_worker().ready()
    deployment.send("labels", [one for name in names for one in starters(4, model=name)])
    for name in names:
        deployment.model(name, labels=4)
    worker.stop()
    admin = clients.connect(deployment.settings)
    for future in admin.create_partitions([NewPartitions(deployment.topics.journal, 7)]).values():
        future.result()

    worker = deployment.start_worker().ready()
    deployment.send("labels", [{"id": "s0", "model": name, "label": "odd"} for name in names])
    assert all("odd" in deployment.model(name, labels=5)["classes"] for name in names)
    assert "models stay on the first 4" in worker.log


def test_a_state_topic_that_is_not_compacted_is_refused(deployment):
    admin = clients.connect(deployment.settings)
    admin.create_topics([NewTopic(deployment.topics.state, 4)])[deployment.topics.state].result()
    result = deployment.run("worker")
    assert result.returncode == 2
    assert f"{deployment.topics.state} is not compacted" in result.stderr.splitlines()[-1]


def test_an_unreachable_broker_is_one_line(tmp_path):
    address = f"127.0.0.1:{free_port()}"
    result = Deployment(address, tmp_path).run("worker")
    assert (result.returncode, len(result.stderr.splitlines())) == (2, 1)
    assert f"cannot reach Kafka at {address}" in result.stderr

"""Each message format, through real Kafka to a prediction; then windows, and dead letters."""

import pytest
from confluent_kafka.admin import NewTopic

from siameseduo.kafka.cluster.clients import connect
from tests.brokers.deployment import Deployment, eventually
from tests.cli.commands import json_of, output_of
from tests.messages.producers import RegistryServer, every_format

NOON = 1_709_985_600
COLD, HOT = {"temp": 0.1, "flow": 0.9}, {"temp": 0.9, "flow": 0.1}
SETTINGS = """
method = "actisiamese"
[models.windowed]
include = ["temp", "flow"]
join = 60
window = {{ size = 2, summaries = ["mean"] }}
[input]
pattern = '{name}-.*'
registry = {{ url = "{url}" }}
[input.by_topic."*-narrow"]
model = "@header.model"
prefix = "tag"
features = "value"
"""


def run(deployment, *arguments):
    return json_of(*arguments, "--config", deployment.config)


def teach(deployment, *flags):
    rows = [f"{0.1 + at / 200},{0.9 - at / 200},cold" for at in range(10)]
    rows += [f"{0.9 - at / 200},{0.1 + at / 200},=hot" for at in range(10)]
    (file := deployment.folder / "starters.csv").write_text("\n".join(["temp,flow,label", *rows]))
    return run(deployment, "teach", file, *flags)


def predictions_from(deployment, source, count):
    def enough():
        found = [each for each in deployment.messages("predictions") if each["source"] == source]
        return len(found) >= count and sorted(found, key=lambda each: each["timestamp"])

    return eventually(enough, timeout=60)


@pytest.fixture(scope="module")
def plant(kafka, tmp_path_factory):
    folder = tmp_path_factory.mktemp("formats")
    with RegistryServer() as registry, Deployment(kafka.address, folder) as plant:
        formats = every_format(registry, "p", NOON, COLD)
        toml = SETTINGS.format(name=plant.name, url=registry.url)
        for name, (layout, _) in formats.items():
            toml += f'[input.by_topic."{plant.name}-{name}"]\n'
            toml += "".join(f'{key} = "{value}"\n' for key, value in layout.items())
        admin = connect(plant.configure("partitions = 1\n" + toml).settings)
        topics = [NewTopic(f"{plant.name}-{name}", 1) for name in [*formats, "narrow", "odd"]]
        for made in admin.create_topics(topics).values():
            made.result()
        plant.registry = registry
        worker = plant.start_worker()
        assert teach(plant)["labels"] == {"cold": 10, "=hot": 10}
        assert teach(plant, "--model", "windowed")["examples"] == 10
        worker.ready()
        plant.model(labels=20), plant.model("windowed", labels=10)
        yield plant
        print(worker.log)


def test_each_format_gives_the_same_prediction_and_a_registry_that_is_down_only_delays(plant):
    messages = [
        (name, value)
        for at, features in enumerate([COLD, HOT])
        for name, (_, value) in every_format(plant.registry, "pump", NOON + at, features).items()
    ]
    plant.registry.status = 503
    for name, value in messages:
        plant.send(f"{plant.name}-{name}", [value])
    worker = plant.workers[0]
    eventually(lambda: "waiting for the schema registry" in worker.get("/readyz")[1])
    assert worker.get("/readyz")[0] == 503
    assert "siameseduo_ready 0.0" in worker.get("/metrics")[1]
    assert "Schema Registry does not answer" in worker.log
    plant.registry.status = 200
    worker.ready()

    found = predictions_from(plant, "pump", 18)
    assert [each["label"] for each in found] == ["cold"] * 9 + ["=hot"] * 9
    assert len({each["id"] for each in found}) == 18
    assert len({each["timestamp"] for each in found}) == 2
    for each in found[:9]:
        assert each["probabilities"] == pytest.approx(found[0]["probabilities"], abs=1e-5)
    assert not [cause for _, cause in plant.dead_letters() if "Registry" in cause]
    formats = run(plant, "inspect")["formats"]
    assert formats.keys() == {"json", "influx", "telegraf-json", "connect", "registry"}


def test_fields_in_separate_messages_are_joined_and_windowed(plant):
    messages = [
        {"source": "narrow", "timestamp": NOON + at, "tag": tag, "value": HOT[tag]}
        for at, tag in enumerate(["temp", "flow", "temp", "flow", "temp"])
    ]
    plant.send(f"{plant.name}-narrow", messages, headers=[("model", b"windowed")])
    found = predictions_from(plant, "narrow", 2)
    assert [(each["model"], each["label"]) for each in found] == [("windowed", "=hot")] * 2
    assert [each["id"] for each in found] == [f"{plant.name}-narrow:0:{at}" for at in (2, 4)]


@pytest.mark.parametrize("model", ["default", "windowed"])
def test_exported_examples_can_be_taught_again_and_add_nothing(plant, model):
    def exported():
        output_of("model", "examples", model, "--output", file, "--config", plant.config)
        return sorted((cells[0], *cells[6:]) for cells in rows())

    def rows():
        return [line.split(",") for line in file.read_text().splitlines()]

    file, labels = plant.folder / f"{model}.csv", plant.model(model)["labels"]
    before = exported()
    assert {cells[-1] for cells in before} == {"label", "cold", "'=hot"}
    assert run(plant, "teach", file, "--model", model)["examples"] == labels
    plant.model(model, labels=2 * labels)
    assert exported() == before


def test_dead_letters_are_inspected_listed_and_sent_again_once_the_settings_are_mended(plant):
    topic = f"{plant.name}-odd"
    local = [{"source": "odd", "timestamp": f"2024-03-09T13:00:0{at}", **HOT} for at in range(2)]
    plant.send(topic, [b"\xffnonsense", *local, {"source": "odd", "seq": 1, "new": 2, **COLD}])
    plant.dead_letters(3)
    seen = run(plant, "inspect", topic)
    assert [(each["count"], each["first"]) for each in seen["refusals"]] == [
        (2, f"{topic}:0:1"),
        (1, f"{topic}:0:0"),
    ]
    assert seen["models"]["default"]["left_out"] == {"seq": "a counter"}  # the new field is watched
    assert "has no time zone" in output_of("inspect", topic, "--config", plant.config)
    assert run(plant, "dead-letters", "list")["causes"] == seen["refusals"]
    assert run(plant, "dead-letters", "resend")["sent"] == 0

    assert plant.workers[0].stop() == 0
    with plant.config.open("a") as config:
        config.write(f'[input.by_topic."{topic}"]\ntimezone = "Europe/Oslo"\n')
    plant.start_worker()
    assert run(plant, "dead-letters", "resend", "--dry-run")["accepted"] == 2
    assert [run(plant, "dead-letters", "resend")["sent"] for _ in range(2)] == [2, 0]
    assert len(plant.records(topic)) == 4  # its other consumers see nothing twice
    first = predictions_from(plant, "odd", 3)[0]
    assert (first["timestamp"], first["label"]) == ("2024-03-09T12:00:00.000000Z", "=hot")
    [left] = run(plant, "dead-letters", "list")["letters"]
    assert (left["origin"], left["value"]) == (f"{topic}:0:0", "\\xffnonsense")
    assert "waiting: 1" in output_of("dead-letters", "list", "--config", plant.config)

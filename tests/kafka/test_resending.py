import pytest

from siameseduo.kafka.cluster.clients import connect, producer
from siameseduo.kafka.cluster.dead_letters import Letter, dead_letter
from siameseduo.kafka.cluster.resending import Checker
from siameseduo.settings import load_settings
from siameseduo.signals.schema import Schema
from tests.brokers.deployment import eventually
from tests.cli.commands import json_of
from tests.messages.producers import record

SPAN = {"source": "p", "from": "2024-03-09T12:00:00Z", "to": "2024-03-09T13:00:00Z"}


def still_refused(role, message, is_cut=False):
    settings = load_settings(classes=["leak"])
    schemas = {"default": Schema.infer({"temp": 1}, settings.for_model("default"))}
    original = record(message, topic=getattr(settings.topics, role))
    return Checker(settings, schemas).cause(Letter(original, original, "an old cause", is_cut))


@pytest.mark.parametrize(
    ("role", "message"),
    [
        ("readings", {"temp": 2}),
        ("readings", {"source": "another kind", "flow": 2}),
        ("labels", {"id": "r1", "label": "LEAK"}),
        ("labels", SPAN | {"label": "leak"}),
        ("labels", {"source": "p", "baseline": "reset"}),
    ],
)
def test_what_the_settings_accept_may_be_sent_unless_it_was_cut(role, message):
    assert still_refused(role, message) is None
    assert "too large" in still_refused(role, message, is_cut=True)


@pytest.mark.parametrize(
    ("role", "message", "words"),
    [
        ("readings", None, "tombstone"),
        ("readings", {"flow": 2}, "none of the model's features"),
        ("labels", {"features": {"temp": "hot"}, "label": "leak"}, "not a number"),
        ("labels", {"id": "r1", "label": "leek"}, "the nearest is 'leak'"),
        ("labels", SPAN | {"label": "leek"}, "the nearest is 'leak'"),
    ],
)
def test_what_would_be_refused_again_keeps_waiting(role, message, words):
    assert words in still_refused(role, message)


def test_what_was_sent_again_stays_so_when_kafka_forgets_the_group(deployment):
    def refuse(*offsets):
        for offset in offsets:
            letter = dead_letter(record({"temp": 2}, offset=offset), f"cause {offset}", "score")
            deployment.send("dead_letters", [letter.value], headers=letter.headers, partition=0)

    def waiting():
        letters = json_of("dead-letters", "list", "--config", deployment.config)["letters"]
        return [int(letter["origin"].rpartition(":")[2]) for letter in letters]

    admin = connect(settings := deployment.create_topics().settings)
    refuse(10, 11, 12)
    assert json_of("dead-letters", "resend", "--cause", "11", "--config", deployment.config)["sent"]
    [deleted] = admin.delete_consumer_groups([f"{settings.name}.dead-letters"]).values()
    deleted.result()
    assert waiting() == [12, 10]

    admin.delete_topics([topic := settings.topics.dead_letters])[topic].result()
    eventually(lambda: topic not in admin.list_topics().topics)
    deployment.create_topics().producer = producer(settings)
    refuse(20)
    assert waiting() == [20]

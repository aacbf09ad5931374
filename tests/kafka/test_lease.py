from contextlib import closing

import pytest
from confluent_kafka import KafkaException

from siameseduo.kafka.state.chunks import Chunk
from siameseduo.kafka.state.lease import Changes, Lease
from siameseduo.messages.outputs import Event


def changes(value):
    return Changes({("model", "part"): value}, [Chunk(b"key", value, [])])


def test_a_new_lease_fences_the_old_one_and_undoes_its_half_made_commit(deployment):
    settings, leases = deployment.create_topics().settings, []

    def overtaken(step):
        if step == "position written":
            old._producer.flush()
            leases.append(Lease(settings, 1))

    with closing(Lease(settings, 1)) as old:
        old.commit(changes(b"first"), 5)
        with pytest.raises(KafkaException):
            old.commit(changes(b"second"), 6, overtaken)
    with closing(leases[0]) as new:
        assert (new.models, new.position) == ({"model": {"part": b"first"}}, 5)
        names = ["n" * 250] * 16_000
        frozen = Event("id", "model", "pump", "opened", "frozen", "frozen", 0, 0, names)
        new.commit(Changes(events=[frozen]))
    assert [record.value for record in deployment.records("examples")] == [b"first"]
    assert 0 < len(deployment.messages("events", 1)[0]["features"]) < len(names)

from siameseduo.kafka.cluster import clients
from siameseduo.kafka.state.chunks import Chunk, example_key
from siameseduo.kafka.state.examples import ExampleIndex
from siameseduo.kafka.state.lease import Changes, Lease
from siameseduo.kafka.state.stored import example_record
from siameseduo.messages.outputs import KeptExample
from tests.brokers.deployment import eventually


def example(id, label, model="pumps"):
    return KeptExample(id, model, label, [1], "pump-7", timestamp=0, labelled_at=0)


def test_later_searches_read_only_what_is_new_and_what_they_find(deployment, monkeypatch):
    settings = deployment.configure("partitions = 1").create_topics().settings
    lease, index, read = Lease(settings, 0), ExampleIndex(settings, 0), []

    def labels(*ids):
        return {id: found.label for id, found in index.find("pumps", ids).items()}

    assert labels("0") == {}
    first = [example(str(n), "hot") for n in range(3000)] + [example("7", "other", "fans")]
    lease.commit(Changes(examples=list(map(example_record, first))))
    eventually(lambda: labels("7", "2999", "nobody") == {"7": "hot", "2999": "hot"})

    as_record = clients.as_record
    monkeypatch.setattr(clients, "as_record", lambda one: read.append(one) or as_record(one))
    assert (labels("nobody"), len(read)) == ({}, 0)
    assert (labels("7", "2500"), len(read)) == ({"7": "hot", "2500": "hot"}, 2)

    changed = [example_record(example("7", "cold")), Chunk(example_key("pumps", "8"), None, [])]
    lease.commit(Changes(examples=changed))
    eventually(lambda: labels("7", "8") == {"7": "cold"})

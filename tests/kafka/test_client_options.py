import asyncio

import pytest

from siameseduo.errors import InputError
from siameseduo.kafka.cluster import clients
from siameseduo.settings import load_settings
from tests.worker.test_faust_internals import started

OPTIONS = """
[client_options.librdkafka]
client.id = "chosen"
"compression.type" = "zstd"
socket.keepalive.enable = false
ssl.keystore.password = "s3cret"
[client_options.aiokafka]
client_id = "chosen too"
"""


def test_options_reach_both_clients_and_no_text(deployment):
    settings = deployment.configure(OPTIONS).create_topics().settings
    admin = clients.connect(settings)
    assert "s3cret" not in repr(settings) + settings.model_dump_json()

    def members(group):
        described = admin.describe_consumer_groups([group])[group].result()
        return [member.client_id for member in described.members]

    async def scenario():
        async with started(settings):
            assert members(settings.name) == ["chosen too"]

    asyncio.new_event_loop().run_until_complete(scenario())
    reader = clients.consumer(settings, {"group.id": (group := f"{settings.name}-other")})
    reader.subscribe([settings.topics.readings])
    while not reader.assignment():
        reader.poll(0.1)
    assert members(group) == ["chosen"]
    reader.close()


def test_options_come_from_variables_too(monkeypatch):
    monkeypatch.setenv("SIAMESEDUO_CLIENT_OPTIONS__LIBRDKAFKA__CLIENT__RACK", "a")
    monkeypatch.setenv("SIAMESEDUO_CLIENT_OPTIONS__AIOKAFKA__FETCH_MAX_BYTES", "9")
    options = load_settings().client_options
    assert options.for_librdkafka() == {"client.rack": "a"}
    assert options.for_aiokafka() == {"fetch_max_bytes": 9}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"librdkafka": {"enable": {"idempotence": False}}}, "enable.idempotence cannot be"),
        ({"librdkafka": {"topic.acks": 1}}, "acks cannot be"),
        ({"librdkafka": {"no.such": "s3cret"}}, "client_options.librdkafka.*no.such"),
        ({"librdkafka": {"linger.ms": "soon"}}, "client_options.librdkafka"),
        ({"librdkafka": {"error_cb": "print"}}, "client_options.librdkafka"),
        ({"aiokafka": {"isolation_level": "read_uncommitted"}}, "isolation_level: no such"),
    ],
)
def test_a_mistake_or_a_risk_to_the_guarantees_is_named(options, cause):
    with pytest.raises(InputError, match=cause) as caught:
        clients.connect(load_settings(broker="127.0.0.1:0", client_options=options))
    assert "s3cret" not in str(caught.value)

"""Records that a broker accepts, and that no well-behaved producer can make."""

import asyncio

from aiokafka import AIOKafkaProducer
from aiokafka.record.default_records import _DefaultRecordBatchBuilderPy


class _NotUtf8(str):
    def encode(self, *_):
        return b"\xff\xfe"


def batch_builder(values, spoilt, codec=0):
    """The value `spoilt` gets a header whose name is not UTF-8."""
    builder = _DefaultRecordBatchBuilderPy(2, codec, 0, -1, -1, -1, 1 << 20)
    for offset, value in enumerate(values):
        builder.append(offset, None, None, value, [(_NotUtf8(), b"x")] if value == spoilt else [])
    return builder


def send_with_a_spoilt_header(address, topic, values, spoilt):
    async def send():
        async with AIOKafkaProducer(bootstrap_servers=address) as producer:
            batch = producer.create_batch()
            batch.append(key=None, value=b"", timestamp=None)
            batch._builder = batch_builder(values, spoilt)
            await (await producer.send_batch(batch, topic, partition=0))

    asyncio.run(send())

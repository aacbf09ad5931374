"""Each reach into Faust's and aiokafka's private parts. Run these when either pin moves."""

import asyncio
import gc
import itertools
from contextlib import asynccontextmanager

import aiokafka
import pytest
from aiokafka.consumer import fetcher
from aiokafka.errors import IllegalGenerationError
from confluent_kafka.admin import NewTopic

from siameseduo.kafka.cluster import clients
from siameseduo.worker import faust_internals
from siameseduo.worker.faust_internals import GroupApp
from tests.brokers.raw import batch_builder


async def until(condition):
    async with asyncio.timeout(60):
        while not (value := condition()):
            await asyncio.sleep(0.02)
    return value


@asynccontextmanager
async def started(settings, wanted=lambda partition: True):
    """The app, and the values that its one agent has been given."""
    app, values = GroupApp(settings, fetch_wait_ms=20), []

    async def collect(fetches):
        async for fetch in fetches:
            values.extend(record.value for batch in fetch.values() for record in batch)

    app.agent(app.fetches(wanted), name="collect")(collect)
    starting = asyncio.create_task(app.start())
    try:
        await until(app.assigned)
        yield app, values
    finally:
        starting.cancel()
        await app.stop()


def run(coroutine):
    asyncio.new_event_loop().run_until_complete(coroutine)  # as the worker does


def test_fetches_wait_rewind_and_resume_only_where_the_worker_committed(deployment, monkeypatch):
    deployment.configure("partitions = 1").create_topics()
    readings, labels = (deployment.topics.readings, 0), (deployment.topics.labels, 0)
    deployment.send("readings", [b"0", b"1", b"2"])
    deployment.send("labels", [b"label"])
    monkeypatch.chdir(deployment.folder)
    files = set(deployment.folder.iterdir())

    async def first():
        wanted = {readings}
        async with started(deployment.settings, wanted.__contains__) as (app, values):
            own = {(deployment.topics.journal, 0), (deployment.topics.repartition, 0)}
            assert app.assigned() == {readings, labels, *own}
            await until(lambda: values == [b"0", b"1", b"2"])
            assert (await app.offset_spans())[readings] == range(3)
            assert app.seconds_since_fetch() < 60
            await app.rewind(readings, 2)
            await until(lambda: values[3:] == [b"2"])
            wanted.add(labels)  # it has waited where it was
            await until(lambda: values[4:] == [b"label"])
            assert await app.commit_offsets({readings: 1, ("not assigned", 0): 5})
            await app.check_group()
            assert app.crash_cause is None

    async def second():
        async with started(deployment.settings) as (_, values):
            await until(lambda: sorted(values) == [b"1", b"2", b"label"])

    run(first())
    run(second())
    assert set(deployment.folder.iterdir()) == files  # a worker needs no disk


def test_a_commit_that_is_refused_after_it_timed_out_logs_no_error(deployment, caplog):
    async def fail(error):
        raise error

    async def abandon():
        tasks = [asyncio.create_task(fail(e())) for e in (IllegalGenerationError, KeyError)]
        await asyncio.wait(tasks)

    async def scenario():
        async with started(deployment.create_topics().settings) as (app, _):
            await app._in_thread(abandon())
            gc.collect()

    run(scenario())
    assert [each.exc_info[0] for each in caplog.records if each.exc_info] == [KeyError]


def test_membership_is_asked_of_the_group_and_a_crash_is_seen(deployment):
    deployment.create_topics()

    async def scenario():
        async with started(deployment.settings) as (app, _):
            async with asyncio.timeout(60):
                while not await asyncio.to_thread(app.is_member):
                    await asyncio.sleep(0.05)
            app._client._coordinator.generation += 1  # as if the group had moved on without it
            assert not await asyncio.to_thread(app.is_member)
            assert app._client._max_poll_interval_ms > 86_400_000

            await app.crash(error := RuntimeError("in a service"))
            assert app.crash_cause is error

    run(scenario())


@pytest.mark.parametrize("pattern", ["{}.*", "(?i){}[.][A-Z]+", "(?x) {} .* # any"])
def test_a_pattern_never_takes_in_the_workers_own_output(deployment, pattern):
    toml = f'partitions = 1\n[input]\npattern = "{pattern.format(deployment.name)}"'
    deployment.create_topics().configure(toml)

    async def scenario():
        async with started(deployment.settings) as (app, _):
            topics = {topic.rpartition(".")[2] for topic, _ in app.assigned()}
            assert topics == {"readings", "labels", "journal", "repartition"}

    run(scenario())


@pytest.mark.parametrize("most", [1, 2, 3, 8, 100])
@pytest.mark.parametrize("codec", range(5))
def test_a_header_name_that_is_not_utf8_loses_no_record(codec, most):
    def batch(first, spoilt):
        values = [b"%d" % number * 99 for number in range(first, first + 3)]
        data = batch_builder(values, spoilt * 99, codec).build()
        return first.to_bytes(8) + data[8:]

    data = batch(0, b"none") + batch(3, b"4") + batch(6, b"6")
    place = aiokafka.TopicPartition("topic", 0)
    records = fetcher.PartitionRecords(
        place, fetcher.MemoryRecords(data), [], 1, None, None, True, 1
    )
    found = []
    while some := records.take(most):
        found += some
        assert len(some) <= most and records.next_fetch_offset == found[-1].offset + 1
    assert [(r.offset, r.value) for r in found] == [(n, b"%d" % n * 99) for n in range(1, 9)]
    assert found[3].headers == [("\ufffd\ufffd", b"x")]
    assert records.next_fetch_offset == 9


def test_control_batches_that_the_cleaner_has_emptied_are_passed_over(deployment, monkeypatch):
    topic = deployment.topics.readings
    config = {"cleanup.policy": "compact", "min.cleanable.dirty.ratio": "0"}
    config |= {"segment.ms": "100", "delete.retention.ms": "0"}
    admin = clients.connect(deployment.settings)
    admin.create_topics([NewTopic(topic, 1, config=config)])[topic].result()
    deployment.configure("partitions = 1").create_topics()
    fenced, successor = (
        clients.producer(deployment.settings, {"transactional.id": deployment.name}) for _ in "12"
    )
    fenced.init_transactions(30)
    fenced.begin_transaction()
    fenced.produce(topic, b"aborted", b"key")
    fenced.flush(30)
    successor.init_transactions(30)  # its abort marker is all that its epoch ever writes
    fetched = []

    class Noted(faust_internals._Batches):
        def __init__(self, data):
            super().__init__(data)
            fetched.append(data)

    def has_an_empty_control_batch(data):
        batches = faust_internals._Batches(data)
        while batches.has_next():
            if (batch := batches.next_batch()).is_control_batch and not list(batch):
                return True
        return False

    monkeypatch.setattr(fetcher, "MemoryRecords", Noted)

    async def scenario():
        async with started(deployment.settings) as (app, values), asyncio.timeout(180):
            for number in itertools.count():  # the cleaner works only while records come
                await asyncio.to_thread(deployment.send, "readings", [b"%d" % number], b"key")
                is_cleaned = any(map(has_an_empty_control_batch, fetched))
                await app.rewind((topic, 0), 0)
                await until(lambda number=number: b"%d" % number in values)
                if is_cleaned:
                    break
                await asyncio.sleep(0.3)
            assert b"aborted" not in values

    run(scenario())

import asyncio

from aiokafka import AIOKafkaConsumer, TopicPartition

from siameseduo.kafka.cluster.commits import commit_note, unstored_spans


def test_a_note_is_read_back_exactly_whatever_its_length(deployment):
    settings = deployment.configure("partitions = 24").create_topics().settings
    places = [(settings.topics.readings, number) for number in range(24)]
    for topic, number in places:
        for _ in range(1200):
            deployment.producer.produce(topic, b"{}", partition=number)
    assert deployment.producer.flush(60) == 0
    starts = {place: (5, 50, 500, 1050)[place[1] % 4] for place in places}

    async def commit():
        async with AIOKafkaConsumer(bootstrap_servers=settings.broker, group_id=settings.name) as c:
            notes = {TopicPartition(*p): (1200, commit_note(1200, at)) for p, at in starts.items()}
            c.assign(list(notes))
            await c.commit(notes)

    asyncio.run(commit())
    for _ in range(3):
        assert unstored_spans(settings, places) == {p: range(at, 1200) for p, at in starts.items()}

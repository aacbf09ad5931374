"""The programs that the worker is measured against.

`python peers.py NAME BROKER READINGS PREDICTIONS EXAMPLES.json`. Each parses a reading and writes
a prediction with the worker's fields. The learners are trained first, on the worker's examples.
"""

import json
import sys
import tempfile
from collections import defaultdict
from itertools import count
from operator import itemgetter
from pathlib import Path

import orjson


def prediction(reading, probabilities):
    return {
        "id": reading["id"],
        "model": "default",
        "model_version": 300,
        "source": reading["source"],
        "timestamp": "2026-01-01T00:00:00.000000Z",
        "label": max(probabilities, key=probabilities.get),
        "probabilities": probabilities,
        "novel": False,
    }


def floor(broker, readings, predictions, examples):
    """A bare confluent-kafka loop: the least that any Python program can cost."""
    from confluent_kafka import Consumer, Producer

    common = {"bootstrap.servers": broker, "socket.nagle.disable": True}
    group = {"group.id": readings, "auto.offset.reset": "earliest", "fetch.queue.backoff.ms": 10}
    consumer = Consumer(common | group | {"session.timeout.ms": 30_000})
    quiet = {"linger.ms": 1, "enable.idempotence": True, "delivery.report.only.error": True}
    producer = Producer(common | quiet | {"queue.buffering.max.messages": 0})
    chances = {example["label"]: 0.012345 for example in examples}
    fixed = orjson.dumps(prediction(examples[0], chances))
    consumer.subscribe([readings])
    while True:
        first = consumer.poll(0.1)
        for message in [first, *consumer.consume(5000, 0)] if first else ():
            orjson.loads(message.value())
            producer.produce(predictions, fixed, message.key())
        producer.poll(0)


def quix(learner, broker, readings, predictions, examples):
    from quixstreams import Application

    for example in examples:
        learner.learn_one(example["features"], example["label"])
    app = Application(broker, consumer_group=readings, auto_offset_reset="earliest", loglevel=None)
    frame = app.dataframe(app.topic(readings))
    frame = frame.apply(lambda one: prediction(one, learner.predict_proba_one(one["features"])))
    frame.to_topic(app.topic(predictions))
    app.run()


def quix_knn(broker, readings, predictions, examples):
    from river import neighbors

    # River's exact search, which at this size is faster than its default.
    window = neighbors.LazySearch(10 * len({example["label"] for example in examples}))
    quix(neighbors.KNNClassifier(3, window), broker, readings, predictions, examples)


def quix_forest(broker, readings, predictions, examples):
    from river import forest

    quix(forest.ARFClassifier(seed=0), broker, readings, predictions, examples)


def quix_fleet(broker, readings, predictions, examples):
    """For each source, half-space trees and a logistic regression; events, questions and labels.

    The trees are smaller than River's own, and no model is ever stored: both spare it CPU.
    """
    from quixstreams import Application
    from river import anomaly, linear_model, preprocessing

    def new_source():
        trees = anomaly.HalfSpaceTrees(n_trees=10, height=6, window_size=10, seed=0)
        classifier = preprocessing.StandardScaler() | linear_model.LogisticRegression()
        return {"detector": preprocessing.MinMaxScaler() | trees, "classifier": classifier}

    sources, numbers = defaultdict(new_source), count(1)

    def learn(label):
        if "features" in label:
            classifier = sources[label["source"]]["classifier"]
            classifier.learn_one(label["features"], label["label"] != "normal")

    def score(reading):
        own, features = sources[reading["source"]], reading["features"]
        is_odd = own["detector"].score_one(features) > 0.97
        own["detector"].learn_one(features)
        fault = own["classifier"].predict_proba_one(features)[True]
        said, event = prediction(reading, {"normal": 1 - fault, "fault": fault}), None
        if is_odd != ("event" in own):
            id = own.setdefault("event", reading["id"]) if is_odd else own.pop("event")
            event = {"id": id, "source": reading["source"], "kind": ("closed", "opened")[is_odd]}
        return said, event, None if next(numbers) % 5000 else reading

    for example in examples:
        learn(example)
    app = Application(broker, consumer_group=readings, auto_offset_reset="earliest", loglevel=None)
    name = readings.removesuffix("readings")
    app.dataframe(app.topic(f"{name}labels")).update(learn)
    frame = app.dataframe(app.topic(readings)).apply(score)
    for place, topic in ((1, "events"), (2, "queries")):
        own = frame.filter(itemgetter(place)).apply(itemgetter(place))
        own.to_topic(app.topic(name + topic))
    frame.apply(itemgetter(0)).to_topic(app.topic(predictions))
    app.run()


def plain_faust(broker, readings, predictions, examples):
    import faust

    from siameseduo import ActiveLearner

    learner = ActiveLearner(engine="torch")
    learner.teach((example["features"], example["label"]) for example in examples)
    options = {"datadir": tempfile.mkdtemp(), "web_enabled": False, "topic_disable_leader": True}
    app = faust.App(readings, broker=f"kafka://{broker}", producer_linger=0.005, **options)
    output = app.topic(predictions)

    @app.agent(app.topic(readings))
    async def score(stream):
        async for key, one in stream.items():
            chances = learner.observe(one["features"]).prediction.probabilities
            await output.send(key=key, value=prediction(one, chances))

    faust.Worker(app, loglevel="ERROR").execute_from_commandline()


if __name__ == "__main__":
    name, *topics, file = sys.argv[1:]
    globals()[name](*topics, json.loads(Path(file).read_text()))

"""Evaluation without Kafka: predict each reading, then answer what the learner asked."""

import time
from collections.abc import Callable

from siameseduo import ActiveLearner
from siameseduo.errors import InputError
from siameseduo.settings.model import ModelSettings
from siameseduo_replay.data.stream import Stream
from siameseduo_replay.oracle import Oracle
from siameseduo_replay.trace import Trace

MOST_ROWS = 512  # in one call to the learner


def learner_for(settings: ModelSettings, seed: int) -> ActiveLearner:
    return ActiveLearner(seed=seed, **settings.model_dump(exclude_unset=True, exclude={"seed"}))


def answer(learner: ActiveLearner, row: int, label: str | None) -> bool:
    """False if it comes so late that the model has let the query go."""
    try:
        learner.answer(str(row), label)
    except InputError as error:
        if not str(error).startswith("no query has id"):
            raise
        return False
    return True


def evaluate(
    stream: Stream,
    learner: ActiveLearner,
    oracle: Oracle | None = None,
    advance: Callable[[int], None] = lambda readings: None,
) -> Trace:
    """Run `learner` over `stream`. By default, labels are true and come at once.

    >>> from siameseduo_replay.data.synthetic import generate
    >>> trace = evaluate(generate("blobs-original").head(1000), ActiveLearner(budget=0.01))
    >>> round(trace.summary()["balanced_accuracy"], 1)
    0.9
    """
    started = time.perf_counter()
    oracle, trace = oracle or Oracle(stream), Trace(stream)
    learner.teach(stream.starter_examples())
    position, times = 0, stream.timestamps()
    while position < len(stream):
        end = min(position + MOST_ROWS, oracle.next_due() or len(stream), len(stream))
        outcomes = learner.observe_many(
            map(stream.as_features, stream.features[position:end]),
            ids=map(str, range(position, end)),
            sources=stream.sources and stream.sources[position:end],
            timestamps=times[position:end],
            until_query=True,
        )
        for row, outcome in enumerate(outcomes, position):
            if outcome.scored:
                trace.record(row, outcome.prediction.label, outcome.prediction.probabilities)
        position += len(outcomes)
        for query in (q for outcome in outcomes for q in outcome.queries if not q.withdrawn):
            trace.queried.append(int(query.id))
            oracle.ask(int(query.id), position)
        for row, label in oracle.answers(position):
            if answer(learner, row, label) and label is not None:
                trace.labelled_at.append(position)
        advance(len(outcomes))
    trace.seconds = time.perf_counter() - started
    return trace

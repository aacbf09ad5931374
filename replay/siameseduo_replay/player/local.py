"""Plays to a model in this process, with no Kafka."""

from collections.abc import Callable, Iterator, Sequence

from siameseduo import ActiveLearner
from siameseduo.errors import InputError
from siameseduo.learning.method import Integers
from siameseduo.messages.outputs import Query
from siameseduo.model.labels.ranges import NO_READINGS
from siameseduo.settings.model import ModelSettings
from siameseduo.setup.work_orders import WorkOrder
from siameseduo_replay.datasets.stream import Stream
from siameseduo_replay.judge.predictions import Trace
from siameseduo_replay.player.people import Oracle
from siameseduo_replay.player.playing import Person, Question, Step, play

_MOST_ROWS = 512  # in one call to the learner


def learner_for(settings: ModelSettings, seed: int) -> ActiveLearner:
    return ActiveLearner(seed=seed, **settings.model_dump(exclude_unset=True, exclude={"seed"}))


def evaluate(
    stream: Stream,
    learner: ActiveLearner,
    people: Sequence[Person] | None = None,
    advance: Callable[[int], None] = lambda readings: None,
) -> Trace:
    """Teach the starters, then play the stream. By default, queries get true answers at once.

    >>> from siameseduo_replay.datasets.synthetic import generate
    >>> trace = evaluate(generate("blobs-original").head(1000), ActiveLearner(budget=0.01))
    >>> round(trace.summary()["balanced_accuracy"], 1)
    0.9
    """
    if stream.starters:
        learner.teach(stream.starter_examples())
    return play(
        LocalModel(stream, learner), [Oracle(stream)] if people is None else people, advance
    )


class LocalModel:
    """An `ActiveLearner` as the player drives it. Each step ends at the first query."""

    def __init__(self, stream: Stream, learner: ActiveLearner) -> None:
        self._stream, self._learner, self.trace = stream, learner, Trace(stream)

    def play(self, start: int, end: int) -> Step:
        stream, end = self._stream, min(end, start + _MOST_ROWS)
        outcomes = self._learner.observe_many(
            map(stream.as_features, stream.features[start:end]),
            ids=map(str, range(start, end)),
            sources=stream.sources and stream.sources[start:end],
            timestamps=stream.timestamps[start:end],
            until_query=True,
        )
        step = Step(start + len(outcomes))
        for row, outcome in enumerate(outcomes, start):
            if outcome.scored:
                self.trace.record(row, outcome.prediction.label, outcome.prediction.probabilities)
            if outcome.events or outcome.queries:
                step.events += outcome.events
                step.questions += self._questions(outcome.queries)
        return step

    def answer(self, question: Question, label: str | None) -> bool:
        return _unless("no query has id", lambda: self._learner.answer(question.id, label))

    def review(self, event: str, verdict: str) -> bool:
        return _unless("keeps no event", lambda: self._learner.review(event, verdict))

    def teach_range(self, order: WorkOrder, rows: Integers) -> bool:
        readings = self._stream.timed_features(rows)
        given = order.source, order.start, order.end, order.label, readings, order.pinned
        try:
            return _unless(NO_READINGS, lambda: self._learner.teach_range(*given))
        except InputError as error:
            raise InputError(f"the ranges, {order.place}: {error}") from error

    def _questions(self, queries: Sequence[Query]) -> Iterator[Question]:
        for query in queries:
            id = query.id
            row = int(id) if id.isdigit() else self._stream.row_at(query.source, query.timestamp)
            if row is not None:
                yield Question(id, row, query.withdrawn)


def _unless(refusal: str, teach: Callable[[], object]) -> bool:
    """Whether the learner took a lesson. Any refusal but the one expected raises."""
    try:
        teach()
    except InputError as error:
        if refusal not in str(error):
            raise
        return False
    return True

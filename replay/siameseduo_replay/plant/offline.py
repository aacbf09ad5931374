"""A trial without Kafka."""

from siameseduo import ActiveLearner
from siameseduo.errors import InputError
from siameseduo.learning.method import Integers
from siameseduo.messages.outputs import Event
from siameseduo.model.labels.ranges import NO_READINGS
from siameseduo.setup.history import History
from siameseduo.setup.work_orders import WorkOrder
from siameseduo_replay.offline import MOST_ROWS, answer
from siameseduo_replay.trace import Trace


class OfflinePlant:
    def __init__(self, history: History, learner: ActiveLearner) -> None:
        self._history, self._learner = history, learner
        self._events: list[Event] = []

    def send(self, start: int, end: int, trace: Trace) -> tuple[int, list[tuple[int, bool]]]:
        history, end = self._history, min(end, start + MOST_ROWS)
        outcomes = self._learner.observe_many(
            map(history.features_of, range(start, end)),
            map(str, range(start, end)),
            history.sources[start:end],
            history.times[start:end].tolist(),
            until_query=True,
        )
        for row, outcome in enumerate(outcomes, start):
            self._events += outcome.events
            if outcome.scored:
                trace.record(row, outcome.prediction.label, outcome.prediction.probabilities)
        queries = (query for outcome in outcomes for query in outcome.queries)
        return start + len(outcomes), [(int(query.id), query.withdrawn) for query in queries]

    def answer(self, row: int, label: str | None) -> bool:
        return answer(self._learner, row, label)

    def teach(self, order: WorkOrder, rows: Integers) -> bool:
        readings = ((reading.time, reading.features) for reading in self._history.readings(rows))
        span = order.source, order.start, order.end
        try:
            self._learner.teach_range(*span, order.label, readings, pinned=order.pinned)
        except InputError as error:
            if str(error) != NO_READINGS:
                raise InputError(f"the ranges, {order.place}: {error}") from error
            return False
        return True

    def events(self) -> list[Event]:
        return self._events

"""How far a model has got in each partition, so that what comes again counts once."""

from siameseduo.learning.method import State


class AppliedOffsets:
    def __init__(self, state: State | None = None) -> None:
        self._marks: State = dict(state or {})

    def advance(self, partition: str, offset: int, timestamp: int) -> int:
        """Move the mark up to `offset`, and give where it was (-1 if nowhere)."""
        mark, newest = self._marks.get(partition, (-1, timestamp))
        if offset <= mark and timestamp > newest:
            mark = -1  # an old offset with a new time: the topic was made anew
        self._marks[partition] = (max(mark, offset), max(newest, timestamp))
        return int(mark)

    def covers(self, partition: str, offset: int, timestamp: int) -> bool:
        mark, newest = self._marks.get(partition, (-1, timestamp))
        return bool(offset <= mark and timestamp <= newest)

    def forget(self, topic: str) -> None:
        self._marks = {p: m for p, m in self._marks.items() if p.rpartition(":")[0] != topic}

    def state(self) -> State:
        return dict(self._marks)

"""How far a model has got in each partition, so that what comes again counts once."""

# By topic:number, the highest offset and the latest record timestamp.
Offsets = dict[str, tuple[int, int]]


class AppliedOffsets(Offsets):
    def advance(self, partition: str, offset: int, timestamp: int) -> int:
        """Move up to `offset`, and give where it was (-1 if nowhere)."""
        highest, newest = self.get(partition, (-1, timestamp))
        if offset <= highest and timestamp > newest:
            highest = -1  # an old offset with a new time: the topic was made anew
        self[partition] = (max(highest, offset), max(newest, timestamp))
        return highest

    def covers(self, partition: str, offset: int, timestamp: int) -> bool:
        highest, newest = self.get(partition, (-1, timestamp))
        return offset <= highest and timestamp <= newest

    def forget(self, topic: str) -> None:
        for partition in [each for each in self if each.rpartition(":")[0] == topic]:
            del self[partition]

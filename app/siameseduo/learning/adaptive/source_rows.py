"""What a scorer remembers of each source, as rows of arrays."""

from collections.abc import Iterator, Sequence

import numpy as np

from siameseduo.learning.method import Floats, Integers


class SourceRows:
    """Gives each source a row in some arrays. When room runs out, all sources start afresh."""

    def __init__(self, tables: list[Floats], sources: Sequence[str] = (), fill: float = 0) -> None:
        self.tables, self._fill = tables, fill
        self._rows = {source: row for row, source in enumerate(sources)}

    def runs(self, sources: Sequence[str], room: int) -> Iterator[tuple[slice, Integers]]:
        """Stretches of `sources`, with the row of each. `tables` changes between them."""
        start = 0
        while start < len(sources):
            if len(self._rows) >= room and sources[start] not in self._rows:
                self._rows, self.tables = {}, [table[:0] for table in self.tables]
            rows = self._place(sources[start:], room)
            yield slice(start, start := start + len(rows)), rows

    def in_use(self) -> tuple[list[str], list[Floats]]:
        return list(self._rows), [table[: len(self._rows)].copy() for table in self.tables]

    def _place(self, sources: Sequence[str], room: int) -> Integers:
        """The row of each source, up to the first for which there is no room."""
        known = self._rows
        for source in dict.fromkeys(sources):
            if source not in known:
                if len(known) >= room:
                    sources = sources[: sources.index(source)]
                    break
                known[source] = len(known)
        if len(known) > (held := len(self.tables[0])):
            more = min(2 * len(known), max(room, len(known))) - held
            self.tables = [
                np.concatenate([table, np.full((more, *table.shape[1:]), self._fill)])
                for table in self.tables
            ]
        return np.fromiter(map(known.__getitem__, sources), np.int64, len(sources))

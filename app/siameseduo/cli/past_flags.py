"""The flags that say where past readings are, for `backtest` and `teach`."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from siameseduo.cli.gathering import Command, gathered
from siameseduo.cli.output import without_warnings
from siameseduo.errors import InputError

if TYPE_CHECKING:
    from siameseduo.messages.records import Reading
    from siameseduo.past.inputs import Past

_FLAGS = {
    "prometheus": Annotated[
        str | None, Option(metavar="URL", help="Read a Prometheus server instead.")
    ],
    "match": Annotated[
        list[str] | None, Option(metavar="SELECTOR", help="Its series to read. Repeatable.")
    ],
    "token_file": Annotated[
        Path | None, Option(exists=True, dir_okay=False, help="Holds its bearer token.")
    ],
    "since": Annotated[
        str | None, Option(help="A time, or so long ago.  [default: all; of Prometheus, 14d]")
    ],
    "until": Annotated[str | None, Option(help="A time, or so long ago.")],
}
_ENDINGS = ".csv", ".tsv", ".txt", ".gz", ".parquet", ".xlsx", ".json", ".jsonl", ".ndjson"


@dataclass(frozen=True)
class PastFlags:
    """Which server to read in place of a file or a topic, and what time of any of them."""

    prometheus: str | None = None
    match: list[str] | None = None
    token_file: Path | None = None
    since: str | None = None
    until: str | None = None

    def span(self, target: str | None) -> tuple[float, float]:
        """Give the first and the last time to read. Raises InputError if the flags disagree."""
        from siameseduo.times import parse_moment

        url, now = self.prometheus, time.time()
        if bool(url) != bool(self.match) or (url and target) or (self.token_file and not url):
            raise InputError("give a FILE or a TOPIC, or else both --prometheus and --match")
        since, end = self.since or ("14d" if url else None), now if url else inf
        start = parse_moment(since, "--since", now, ago=True) if since else -inf
        end = parse_moment(self.until, "--until", now, ago=True) if self.until else end
        if start >= end:
            raise InputError("--since must come before --until")
        return start, end

    @contextmanager
    def reading(
        self, past: "Past", target: str | None
    ) -> "Iterator[tuple[str, Iterator[list[Reading]]]]":
        """Give the input's name, and its readings in parts."""
        from siameseduo.past.prometheus import Prometheus

        if self.prometheus:
            token = self.token_file.read_text("utf-8-sig").strip() if self.token_file else None
            with closing(Prometheus(self.prometheus, self.match or (), token)) as server:
                yield server.name, past.read_prometheus(server)
        elif target and is_file(target):
            with without_warnings():  # a table is tried several ways, and `past` has the true notes
                parts = past.read_file(Path(target))
            yield target, parts
        else:
            yield target or "the readings topics", past.read_topics(target)


def is_file(target: str) -> bool:
    """A name with the ending of a file is one, so that a mistyped name waits for no broker."""
    return Path(target).exists() or "/" in target or target.lower().endswith(_ENDINGS)


def with_past_flags(command: Command) -> Command:
    """Fill a command's `past_flags`."""
    return gathered(command, "past_flags", _FLAGS, PastFlags)

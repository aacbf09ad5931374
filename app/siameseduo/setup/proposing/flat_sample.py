"""A sample's readings as flat fields, from which their layout is worked out."""

from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any

from siameseduo.messages import roles
from siameseduo.messages.quality import flags_among, is_flag
from siameseduo.messages.values import number

LOOKED_AT = 200  # messages, where a few tell enough
_MOST_MEASUREMENTS = 30


class Sample:
    """The readings of some messages, each flat, with Kafka's key as `@key` and time as `@time`.

    Of wide readings it keeps only the fields that could say where or when, and a few others.
    """

    def __init__(self, items: Iterable[dict[str, Any]], named: Collection[str] = ()) -> None:
        """The fields that are `named`, in lower case, are kept whatever they look like."""
        self.items: list[dict[str, Any]] = []
        self.kafka_times: list[float] = []
        counts, kept, measurements = Counter[str](), list[str](), 0
        for item in items:
            self.kafka_times.append(item.pop("@time"))
            if not item.keys() <= counts.keys():
                flags = flags_among(tuple(item))
                for name in (name for name in item if name not in counts):
                    is_plain = not (
                        name.casefold() in named
                        or name in flags
                        or _may_have_role(name, item[name])
                    )
                    measurements += is_plain
                    kept += [name] * (not is_plain or measurements <= _MOST_MEASUREMENTS)
            counts.update(item.keys())
            is_wide = len(item) > len(kept)
            self.items.append({n: item[n] for n in kept if n in item} if is_wide else item)
        self.names = list(counts)
        self.usual = [name for name in kept if counts[name] >= 0.9 * len(self.items)]

    def values(self, name: str) -> list[Any]:
        return [value for item in self.items if (value := item.get(name)) is not None]

    def distinct(self, *names: str) -> int:
        return len({tuple(map(item.get, names)) for item in self.items})

    def repeats(self, name: str) -> bool:
        return name in self.usual and self.distinct(name) <= max(1, len(self.items) / 2)

    def follows(self, name: str, other: str) -> bool:
        """Whether the other's value settles this one's."""
        return self.distinct(name, other) == self.distinct(other)

    def is_numeric(self, name: str) -> bool:
        values = self.values(name)[:500]
        return 2 * sum(number(value) is not None for value in values) > len(values)


def _may_have_role(name: str, value: Any) -> bool:
    usual = *roles.SOURCES, *roles.TAGS, *roles.VALUES
    if (read := number(value)) is None or roles.is_epoch(read) or is_flag(name):
        return True
    if name.startswith(("labels.", "tags.", "resource.")):
        return True
    return bool(roles.role_of(name) or roles.likeliest([name], usual))

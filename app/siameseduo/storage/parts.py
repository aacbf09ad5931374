"""Small things stored one to a part, so that a change rewrites only that one."""

from collections.abc import Mapping

from siameseduo.learning.method import State


class KeyedParts:
    def __init__(self, prefix: str) -> None:
        self.prefix = prefix
        self.items: dict[str, State] = {}
        self._changed: set[str] = set()

    def put(self, name: str, item: State) -> None:
        self.items[name] = item
        self._changed.add(name)

    def remove(self, name: str) -> None:
        self.items.pop(name, None)
        self._changed.add(name)

    def parts(self) -> dict[str, State]:
        return {self.prefix + name: item for name, item in self.items.items()}

    def take_changes(self) -> dict[str, State | None]:
        changed, self._changed = self._changed, set()
        return {self.prefix + name: self.items.get(name) for name in changed}

    def restore(self, parts: Mapping[str, State]) -> None:
        own = (part for part in parts if part.startswith(self.prefix))
        self.items = {part.removeprefix(self.prefix): parts[part] for part in own}

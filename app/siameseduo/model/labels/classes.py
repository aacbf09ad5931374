"""A model's classes, in the order that it met them."""

from collections.abc import Mapping, Sequence
from difflib import get_close_matches

from msgspec import Struct

from siameseduo.errors import InputError
from siameseduo.limits import CLASSES
from siameseduo.names import class_name, narrow


class StoredClasses(Struct):
    names: list[str]
    taught: list[int]
    renamed: dict[str, str]


class Classes:
    """Names that differ only in case are one class, spelt as it was first."""

    def __init__(self, declared: Sequence[str | int]) -> None:
        self._declared = {name.casefold(): name for name in map(class_name, declared)}
        self.names = list(self._declared.values())
        self.taught: set[int] = set()
        self._renamed: dict[str, str] = {}

    def renamed(self, name: str) -> str:
        return self._renamed.get(name.casefold(), name)

    def spelling(self, name: str) -> str:
        """The name under which a label counts."""
        name = self.renamed(name)
        key = narrow(name).casefold()  # a stored name may be in full width
        return next((known for known in self.names if narrow(known).casefold() == key), name)

    def admit(self, name: str) -> int:
        name = self.spelling(name)
        if name not in self.names:
            if self._declared and name.casefold() not in self._declared:
                nearest = get_close_matches(name.casefold(), self._declared, n=1, cutoff=0)[0]
                raise InputError(
                    f"class {name!r} is not declared: the nearest is {self._declared[nearest]!r}"
                )
            if len(self.names) >= CLASSES:
                raise InputError(f"class {name!r} is past the limit of {CLASSES} classes")
            self.names.append(name)
        self.taught.add(index := self.names.index(name))
        return index

    def withdrawn_names(self) -> list[str]:
        """Those whose labels have all been taken back. The weights keep their places."""
        untaught = (name for index, name in enumerate(self.names) if index not in self.taught)
        return [name for name in untaught if name.casefold() not in self._declared]

    def taught_names(self) -> list[str]:
        return [self.names[index] for index in sorted(self.taught)]

    def rename(self, renames: Mapping[str, str]) -> None:
        """From now on, labels with an old name count under its new one."""
        for old, new in renames.items():
            older = [was for was, now in self._renamed.items() if now.casefold() == old.casefold()]
            self._renamed.pop(new.casefold(), None)
            self._renamed |= dict.fromkeys([*older, old.casefold()], new)
            self.names = [name for name in self.names if name.casefold() != old.casefold()]

    def follow(self, later: "Classes") -> bool:
        """Take the names that they have there. False if that makes two of them one."""
        self._renamed = dict(later._renamed)
        self.names = list(map(self.renamed, self.names))
        return len({name.casefold() for name in self.names}) == len(self.names)

    def state(self) -> StoredClasses:
        return StoredClasses(list(self.names), sorted(self.taught), self._renamed)

    def restore(self, state: StoredClasses) -> None:
        self.names, self.taught = list(state.names), set(state.taught)
        self._renamed = dict(state.renamed)

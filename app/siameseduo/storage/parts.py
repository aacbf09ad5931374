"""Kinds of stored part. Each has a declared type, against which it is checked when it is read."""

from collections.abc import Callable, Mapping
from typing import Any, Generic, Self, TypeVar

import msgspec
import numpy as np
from pydantic import BaseModel, ValidationError

from siameseduo.errors import InputError
from siameseduo.storage.migrations.upgrading import upgraded_part
from siameseduo.storage.packing import FORMAT, unpack_with_format

T = TypeVar("T")
# Gives a part of the learning half by name, packed or not: the same object until it changes.
StoredPart = Callable[[str], object]


class Part(str, Generic[T]):
    """A part's name or, if it ends in a slash, the prefix of many.

    A field that is added needs a default. Any other change needs a step in `migrations`.

    >>> from siameseduo.storage.packing import pack
    >>> class Position(msgspec.Struct):
    ...     offset: int
    ...     tries: int = 0
    >>> Part("position", Position).read(pack({"offset": 7}))
    Position(offset=7, tries=0)
    """

    _type: type[T]

    def __new__(cls, name: str, type: type[T]) -> Self:
        part = super().__new__(cls, name)
        part._type = type
        return part

    def read(self, stored: object, what: str = "the state") -> T:
        """Read the part from its bytes, migrating it if need be, or from a model file's tree."""
        tree = stored
        if isinstance(stored, bytes):
            unpacked, format = unpack_with_format(stored, what)
            tree = unpacked if format == FORMAT else upgraded_part(self, unpacked)
        try:
            return msgspec.convert(tree, self._type, dec_hook=_built)
        except (msgspec.ValidationError, ValidationError) as error:
            raise InputError(f"{what} is damaged in {str(self)!r}: {error}") from error

    def one_in(self, parts: Mapping[str, object], what: str = "the state") -> T | None:
        return self.read(stored, what) if (stored := parts.get(self)) else None

    def all_in(self, parts: Mapping[str, object]) -> dict[str, T]:
        """Read every part that has this prefix, by the name that follows it."""
        own = (name for name, stored in parts.items() if name.startswith(self) and stored)
        return {name.removeprefix(self): self.read(parts[name]) for name in own}


class KeyedParts(Generic[T]):
    """Small things stored one to a part, so that a change rewrites only that one."""

    def __init__(self, prefix: Part[T]) -> None:
        self.prefix = prefix
        self.items: dict[str, T] = {}
        self._changed: set[str] = set()

    def put(self, name: str, item: T) -> None:
        self.items[name] = item
        self._changed.add(name)

    def remove(self, name: str) -> None:
        self.items.pop(name, None)
        self._changed.add(name)

    def parts(self) -> dict[str, object]:
        return {self.prefix + name: item for name, item in self.items.items()}

    def take_changes(self) -> dict[str, object]:
        """Give the parts that changed since the last call, with None for those that are gone."""
        changed, self._changed = self._changed, set()
        return {self.prefix + name: self.items.get(name) for name in changed}

    def restore(self, parts: Mapping[str, object]) -> None:
        self.items = self.prefix.all_in(parts)


def _built(type: Any, value: object) -> object:
    is_settings = not isinstance(value, np.ndarray | BaseModel) and hasattr(type, "model_validate")
    return type.model_validate(value) if is_settings else value

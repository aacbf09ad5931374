"""State as bytes: safetensors holding the arrays, a JSON tree, a format and a checksum."""

import json
import os
import uuid
import zlib
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import safetensors.numpy
from pydantic import BaseModel
from safetensors import SafetensorError

from siameseduo.errors import InputError
from siameseduo.learning.method import State

FORMAT = 3
# Stands in the tree for an array. Not valid Unicode, so no name from a message can be it.
_ARRAY = "\udfff"


def check_format(found: int, what: str) -> None:
    """Refuse what a later release has stored."""
    if found > FORMAT:
        raise InputError(
            f"{what} has format {found}, from a later version of siameseduo; "
            f"this one reads up to {FORMAT}"
        )


def pack(state: object) -> bytes:
    """Turn a tree of structs, containers and arrays into bytes. Reading them runs no code.

    >>> unpack(pack({"seen": 3, "levels": np.ones(2)}))
    {'seen': 3, 'levels': array([1., 1.])}
    """
    tensors: dict[str, Any] = {}

    def set_aside(value: object) -> object:
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, BaseModel):
            return value.model_dump()
        if not isinstance(value, np.ndarray):
            raise TypeError(f"{type(value).__name__} cannot be stored")
        name = str(len(tensors))
        tensors[name] = np.require(value, requirements="C")
        return {_ARRAY: name}

    tree = json.dumps(msgspec.to_builtins(state, enc_hook=set_aside), separators=(",", ":"))
    tensors["tree"] = np.frombuffer(tree.encode(), np.uint8)
    tensors["header"] = np.array([FORMAT, _checksum(tensors, FORMAT)], np.int64)
    return safetensors.numpy.save(tensors)


def unpack(data: bytes, what: str = "the state") -> State:
    return unpack_with_format(data, what)[0]


def unpack_with_format(data: bytes, what: str) -> tuple[State, int]:
    """Give the plain tree and its format. Damage raises an InputError that names `what`."""
    try:
        tensors = safetensors.numpy.load(data)
        found, checksum = tensors.pop("header").tolist()[:2]
    except (SafetensorError, KeyError, ValueError, TypeError) as error:
        raise InputError(f"{what} is damaged, or is not siameseduo's: {error}") from error
    check_format(found, what)
    if found < 1 or checksum != _checksum(tensors, found):
        raise InputError(f"{what} is damaged: its checksum does not match")
    state: State = json.loads(
        tensors["tree"].tobytes(),
        object_hook=lambda node: tensors[node[_ARRAY]] if _ARRAY in node else node,
    )
    return state, found


def write_file(path: Path, state: object) -> None:
    """Write a file whole or not at all: a failure leaves any earlier one as it was."""
    data, draft = pack(state), path.parent / f".siameseduo-{uuid.uuid4().hex}"
    try:
        with draft.open("xb") as file:
            try:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
                draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error


def read_file(path: Path) -> tuple[State, int]:
    """Give a file's plain tree, and its format."""
    try:
        return unpack_with_format(path.read_bytes(), str(path))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error


def _checksum(tensors: dict[str, Any], format: int) -> int:
    """It covers the format too, or a damaged one could send today's state through a migration."""
    checksum = format if format > 2 else 0
    for name, tensor in sorted(tensors.items()):
        checksum = zlib.crc32(f"{name}{tensor.dtype.str}{tensor.shape}".encode(), checksum)
        checksum = zlib.crc32(tensor, checksum)
    return checksum

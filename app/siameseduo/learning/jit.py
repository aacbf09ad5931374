"""How kernels are compiled."""

import zlib
from collections.abc import Callable
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk, and run without the GIL.

    Sums may be reordered, so that they vectorise. NaN keeps its meaning.
    """
    # Numba's cache goes by a kernel's name and own file, and misses a change in one that it calls.
    function.__qualname__ += _checksum(".".join(function.__module__.split(".")[:2]))
    fast = {"reassoc", "contract", "arcp", "nsz"}
    compile_ = numba.njit(cache=True, nogil=True, fastmath=fast, error_model="numpy")
    return cast(Function, compile_(function))


@cache
def _checksum(package: str) -> str:
    sources = sorted(Path(str(files(package))).rglob("*.py"))
    return f"_{zlib.crc32(b''.join(map(Path.read_bytes, sources))):08x}"

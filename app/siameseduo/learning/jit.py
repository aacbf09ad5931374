"""How kernels are compiled."""

import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

_PACKAGE = Path(__file__).parents[1]
# What kernels in other folders call, or take their constants from.
_SHARED = ("checks/holding.py", "learning/jit.py", "signals/kinds.py")


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk, and run without the GIL.

    Sums may be reordered, so that they vectorise. NaN keeps its meaning. A kernel is inlined
    in those that call it, which saves the checks a fifth of their time.
    """
    # Numba's cache goes by a kernel's name and own file, and misses a change in one that it calls.
    folders = function.__module__.split(".")[1:-1]
    function.__qualname__ += _checksum(*folders[: 2 if folders[0] == "checks" else 1])
    fast = {"reassoc", "contract", "arcp", "nsz"}
    compile_ = numba.njit(
        cache=True, nogil=True, fastmath=fast, error_model="numpy", forceinline=True
    )
    return cast(Function, compile_(function))


def shared(function: Function) -> Function:
    """A rule that kernels and plain Python both call: compiled in the one, as is in the other."""
    return register_jitable(error_model="numpy", forceinline=True)(function)


@cache
def _checksum(*folders: str) -> str:
    sources = sorted(_PACKAGE.joinpath(*folders).rglob("*.py"))
    if folders == ("learning",):  # whose kernels use only each other and the networks' constants
        sources = [path for path in sources if b"\n@kernel" in path.read_bytes()]
        sources.append(_PACKAGE / "learning/networks/network.py")
    else:
        sources += [_PACKAGE / name for name in _SHARED]
    return f"_{zlib.crc32(b''.join(map(Path.read_bytes, sources))):08x}"

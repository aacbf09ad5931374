"""How kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk, and run without the GIL.

    Sums may be reordered, so that they vectorise. NaN keeps its meaning.
    """
    fast = {"reassoc", "contract", "arcp", "nsz"}
    compile_ = numba.njit(cache=True, nogil=True, fastmath=fast, error_model="numpy")
    return cast(Function, compile_(function))

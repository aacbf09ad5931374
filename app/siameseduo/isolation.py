"""Finds the items of a batch that make some work fail, so that the others are still done."""

import logging
from collections.abc import Callable, Sequence
from typing import TypeVar

from siameseduo.errors import BrokerError, UnavailableError

log = logging.getLogger(__name__)

Item = TypeVar("Item")
Result = TypeVar("Result")


def isolate(
    work: Callable[[Sequence[Item]], Result], items: Sequence[Item]
) -> tuple[list[Result], list[tuple[Item, Exception]]]:
    """Call `work` on all items. If it raises, halve them until each that fails stands alone.

    Returns the results of the calls that succeeded, in the items' order, and each failing item
    with its error. An outage is no item's fault, so it is raised.

    >>> isolate(lambda numbers: [6 // number for number in numbers], [1, 2, 0, 3])
    ([[6, 3], [2]], [(0, ZeroDivisionError('integer division or modulo by zero'))])
    """
    try:
        return [work(items)] if len(items) else [], []
    except (BrokerError, UnavailableError):
        raise
    except Exception as error:
        if len(items) == 1:
            return [], [(items[0], error)]
    half = len(items) // 2
    results, failures = isolate(work, items[:half])
    later_results, later_failures = isolate(work, items[half:])
    return results + later_results, failures + later_failures


def unforeseen(error: Exception) -> str:
    """Log an item's failure with its traceback, and give the cause for the item's dead letter."""
    log.error("a message caused %r", error, exc_info=error)
    return f"it caused {error!r}"

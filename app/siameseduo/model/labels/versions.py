"""The version of a label, a range or a review, which an edit names to say what it replaces.

It follows from what is stored, so an undo, which puts that back, puts the version back too.
"""

from siameseduo.events.kept import KeptEvent
from siameseduo.model.labels.ranges import StoredRange
from siameseduo.model.queries.log import LoggedReading

NOTHING = "none"


def label_version(labelled_at: float, pinned: bool) -> str:
    return _moment(labelled_at) + ("p" if pinned else "")


def logged_version(logged: LoggedReading | None) -> str:
    if logged is None or logged.status != "labelled":
        return NOTHING
    return label_version(logged.recorded_at or logged.labelled_at, logged.pinned)


def range_version(item: StoredRange | None) -> str:
    return _moment(item.labelled_at) if item and item.label else NOTHING


def review_version(kept: KeptEvent | None) -> str:
    return _moment(kept.review.time) if kept and kept.review and kept.verdict else NOTHING


def _moment(time: float) -> str:
    return str(round(time * 1000))

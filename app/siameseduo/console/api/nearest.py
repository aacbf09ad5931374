"""The labelled example of each class that is most like a query.

Likeness is in the features themselves, so that a person can see it in the numbers.
"""

import warnings

import numpy as np

from siameseduo.console.api import asks, replies
from siameseduo.console.refusal import RefusalError
from siameseduo.console.state.archive import Archive
from siameseduo.console.state.view import View
from siameseduo.model.queries.log import LOGGED

_TELLING = 6
_LARGEST = 1e100  # so that squares stay finite


def nearest(view: View, archive: Archive, ask: asks.AboutQuery) -> replies.Nearest:
    if (entry := view.follower.part(ask.model, LOGGED, ask.id)) is None:
        raise RefusalError(404, f"model {ask.model!r} has no query {ask.id!r}")
    held = [e for id, e in archive.examples().items() if e.example.label and id != ask.id]
    if not held or archive.schema is None:
        return replies.Nearest(examples=[], telling=[])
    rows = np.array([entry.features, *(each.vector for each in held)]).clip(-_LARGEST, _LARGEST)
    with warnings.catch_warnings(action="ignore"):  # of a feature that is constant or missing
        standard = np.nan_to_num((rows - np.nanmean(rows, axis=0)) / np.nanstd(rows, axis=0))
    squares = np.square(standard[1:] - standard[0])
    distances = np.sqrt(squares.mean(axis=1))
    first_of_class: dict[str | None, int] = {}
    for row in np.argsort(distances, kind="stable").tolist():
        first_of_class.setdefault(held[row].example.label, row)
    chosen = list(first_of_class.values())
    telling = np.argsort(-squares[chosen].sum(axis=0), kind="stable")[:_TELLING]
    return replies.Nearest(
        examples=[
            replies.Neighbour(**archive.message(held[row]), distance=distances[row])
            for row in chosen
        ],
        telling=[archive.schema.names[column] for column in np.sort(telling)],
    )

"""Published probabilities against the labels that followed: a temperature, and live accuracy."""

from collections.abc import Collection

import numpy as np

from siameseduo.learning.adaptive.geometry import softmax
from siameseduo.learning.method import Floats, State

_KEPT = 200
_TOP = 5  # probabilities kept of each prediction
_HALF_LIFE = 60  # labels
_POWERS = np.exp(np.linspace(-1.8, 1.5, 34))
_AUDITS = 50  # the accuracy is that of the last so many


class Record:
    def __init__(self) -> None:
        self._ids: list[str] = []
        # Whether it was right, whether it was an audit, then the largest log probabilities.
        self._rows: Floats = np.empty((0, 2 + _TOP), np.float32)
        self._audits: dict[str, bool] = {}

    def add(self, id_: str, published: Floats, power: float, label: int, audit: bool) -> None:
        """`published` had been raised to `power`."""
        right = len(published) > 0 and int(published.argmax()) == label
        if audit:
            self._audits = dict([*self._audits.items(), (id_, right)][-_AUDITS:])
        if len(published) < 2:
            return
        row = np.full((1, 2 + _TOP), -1e3, np.float32)
        top = np.log(np.sort(published)[::-1][:_TOP] + 1e-30) / power
        row[0, : 2 + len(top)] = right, audit, *top
        self._ids = [*self._ids, id_][-_KEPT:]
        self._rows = np.concatenate([self._rows, row])[-_KEPT:]

    def forget(self, ids: Collection[str]) -> None:
        self._audits = {id_: right for id_, right in self._audits.items() if id_ not in ids}
        self.excuse(ids)

    def excuse(self, ids: Collection[str]) -> None:
        """Leave these out of the temperature, though they still count for accuracy."""
        keep = [row for row, id_ in enumerate(self._ids) if id_ not in ids]
        self._ids, self._rows = [self._ids[row] for row in keep], self._rows[keep]

    def power(self) -> float:
        """The exponent that makes the top probability the chance of being right."""
        right, audit, logs = self._rows[:, 0], self._rows[:, 1], self._rows[:, 2:]
        worth = (1 + 2 * audit) / 2 * 0.5 ** (np.arange(len(right))[::-1] / _HALF_LIFE)
        confidence = softmax(_POWERS[:, None, None].astype(np.float32) * logs)[:, :, 0]
        loss = np.square(confidence - right) @ worth + 0.3 * np.log(_POWERS) ** 2
        return float(_POWERS[loss.argmin()])

    def accuracy(self) -> tuple[float, float, float] | None:
        """With Wilson's 95% interval. Audits alone count: they are drawn blind."""
        count, z = len(self._audits), 1.96
        if not count:
            return None
        share = sum(self._audits.values()) / count
        centre = (share + z**2 / (2 * count)) / (1 + z**2 / count)
        half = z * (share * (1 - share) / count + z**2 / (4 * count**2)) ** 0.5 / (1 + z**2 / count)
        return share, min(max(centre - half, 0), share), max(min(centre + half, 1), share)

    def state(self) -> State:
        return {
            "ids": self._ids,
            "rows": self._rows,
            "audits": list(map(list, self._audits.items())),
        }

    def restore(self, state: State) -> None:
        self._ids, self._rows = list(state["ids"]), state["rows"]
        self._audits = dict(state["audits"])

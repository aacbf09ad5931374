"""Published probabilities against the labels that followed: calibration, and live accuracy."""

from collections.abc import Collection, Sequence

import numpy as np

from siameseduo.learning.adaptive.schedule import Kind
from siameseduo.learning.method import Floats, State

_KEPT = 200
_TOP = 5  # probabilities kept of each prediction
_HALF_LIFE = 60  # labels
_POWERS = np.exp(np.linspace(-1.5, 1.5, 21), dtype=np.float32)
_LAPSES = np.array([0, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.55], np.float32)
UNCALIBRATED = [1.0, 0.0]
# A reading chosen for being hard is harder than its probabilities show, so it counts for less.
_FAIR = {"audit": 1.5, "sample": 1.0, "check": 1.0}
_AUDITS = 50  # the accuracy is that of the last so many


def calibrated(probabilities: Floats, calibration: Sequence[float]) -> Floats:
    """Raised to a power, then mixed with even odds for the errors that nothing foretells."""
    power, lapse = calibration
    raised = probabilities ** np.float32(power)
    return np.asarray(
        (1 - lapse) * raised / raised.sum(axis=1, keepdims=True) + lapse / raised.shape[1]
    )


class PredictionLog:
    """Records what was predicted for each answered query, and whether it was right.

    From that record it fits the calibration of published probabilities, and estimates the live
    accuracy.
    """

    def __init__(self) -> None:
        self._ids: list[str] = []
        # Whether it was right, its weight, how many classes, and its top log probabilities.
        self._rows: Floats = np.empty((0, 3 + _TOP), np.float32)
        self._audits: dict[str, bool] = {}

    def add(
        self, id_: str, published: Floats, used: Sequence[float], label: int, kind: Kind
    ) -> None:
        """`used` is the calibration that `published` had been through."""
        right = len(published) > 0 and int(published.argmax()) == label
        if kind == "audit" and published.any():  # with no prediction, it was not wrong
            self._audits = dict([*self._audits.items(), (id_, right)][-_AUDITS:])
        if (classes := np.count_nonzero(published)) < 2:
            return
        (power, lapse), row = used, np.full((1, 3 + _TOP), -1e3, np.float32)
        top = np.log(np.maximum(np.sort(published)[::-1][:_TOP] - lapse / classes, 1e-12)) / power
        row[0, : 3 + len(top)] = np.array([right, _FAIR.get(kind, 0.3), classes, *top])
        self._ids = [*self._ids, id_][-_KEPT:]
        self._rows = np.concatenate([self._rows, row])[-_KEPT:]

    def forget(self, ids: Collection[str]) -> None:
        self._audits = {id_: right for id_, right in self._audits.items() if id_ not in ids}
        self.excuse(ids)

    def excuse(self, ids: Collection[str]) -> None:
        """Leave these out of the calibration, though they still count for accuracy."""
        keep = [row for row, id_ in enumerate(self._ids) if id_ not in ids]
        self._ids, self._rows = [self._ids[row] for row in keep], self._rows[keep]

    def fit(self, competence: float) -> list[float]:
        """The power and lapse that make the top probability the chance of being right.

        Until labels say otherwise, the more the classes overlap, the larger the lapse.
        """
        (right, fair, classes), logs = self._rows[:, :3].T, self._rows[:, 3:].T
        worth = fair * 0.5 ** (np.arange(len(right))[::-1] / _HALF_LIFE)
        odds = np.exp(np.maximum(_POWERS[:, None, None] * (logs[1:] - logs[0]), -30))
        lapses = _LAPSES[:, None, None]
        confidence = (1 - lapses) / (1 + odds.sum(axis=1)) + lapses / classes
        prior = 0.3 * np.log(_POWERS) ** 2 + 6 * (lapses[:, 0] - 0.3 * (1 - competence)) ** 2
        loss = np.square(confidence - right) @ worth + prior
        lapse, power = np.unravel_index(loss.argmin(), loss.shape)
        return [float(_POWERS[power]), float(_LAPSES[lapse])]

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

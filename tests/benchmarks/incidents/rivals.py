"""Other ways to tell whether an episode is like those reviewed. The limits on dismissals stay."""

from functools import cached_property

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier

from siameseduo import ActiveLearner
from siameseduo.detection.precedents import Precedents

_EARLY = 3  # signatures of each episode that a verdict is learned from
_DOUBT = 8  # reviews' worth of having no opinion


class Learned(Precedents):
    def __init__(self, precedents, width, naming=False):
        super().__init__(precedents, width)
        self._naming = naming

    def vote(self, source, new):
        if self._naming or len(set(self._real)) < 2:
            return super().vote(source, new)
        count, vote = len(self.all), 2 * self._chances(new)[1] - 1
        can_hold_back = self.relevance(new)[~self._real].max() > 0
        return vote * count / (count + _DOUBT) if vote > 0 or can_hold_back else 0.0

    def likeness(self, new):
        if not self._naming:
            return super().likeness(new)
        return (chances := self._chances(new)) / chances.max()

    @cached_property
    def _chances(self):
        """A function from a signature to each verdict's chance, or each precedent's."""
        owners = np.repeat(range(len(self.all)), [len(each.signatures) for each in self.all])
        if self._naming:
            return self.fit(self._stack, owners)
        early = np.arange(len(owners)) - self._starts[owners] < _EARLY
        return self.fit(self._stack[early], self._real[owners[early]].astype(int))


class Forest(Learned):
    def fit(self, rows, classes):
        forest = ExtraTreesClassifier(200 if self._naming else 40, random_state=0).fit(
            rows, classes
        )
        return lambda new: forest.predict_proba(new)[0]


class Siamese(Learned):
    """SiameseDuo++, with its augmentation, trained afresh from the latest of each class."""

    def fit(self, rows, classes):
        def scaled(row):
            return (np.tanh(row / 3) / 2 + 0.5).tolist()

        learner = ActiveLearner(
            "siameseduo", budget=0, options={"memory": 10 if self._naming else 20}
        )
        examples = [(scaled(row), str(label)) for row, label in zip(rows, classes, strict=True)]
        learner.teach(examples)
        for _ in range(100 if self._naming else 10):
            learner.observe(examples[0][0])
            learner.teach(examples)

        def chances(new):
            said = learner.observe(scaled(new[0])).prediction.probabilities
            return np.array([said[str(label)] for label in range(max(classes) + 1)])

        return chances

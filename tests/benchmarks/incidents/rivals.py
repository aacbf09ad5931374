"""Other ways to tell whether an episode is like those reviewed. The limits on dismissals stay."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier

from siameseduo.checks.usual.precedents import Precedents
from siameseduo.learning.method import Example, MethodConfig
from siameseduo.learning.papers.siameseduo import siameseduo

_EARLY = 3  # signatures of each episode that a verdict is learned from
_DOUBT = 8  # reviews' worth of having no opinion
_OPTIONS = {"memory": 10, "interpolations": 1, "extrapolations": 1, "noises": 1}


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
        method = siameseduo(MethodConfig(budget=0, options=_OPTIONS))
        trainer, scorer = method.trainer(rows.shape[1]), method.scorer()
        examples = [Example(str(n), row, int(classes[n])) for n, row in enumerate(np.float64(rows))]
        trainer.learn(examples)
        # It trains for an epoch at each answer.
        trainer.learn([replace(examples[-1], note={})] * (100 if self._naming else 20))
        scorer.adopt(trainer.weights())
        return lambda new: scorer.score(np.float64(new), [""]).probabilities[0]

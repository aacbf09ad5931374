"""SiameseDuo++ made fit for a plant. docs/adaptive.md walks through the files."""

from siameseduo.errors import InputError
from siameseduo.learning.adaptive.options import AdaptiveOptions
from siameseduo.learning.adaptive.schedule import MOST_SAVED
from siameseduo.learning.adaptive.scorer import AdaptiveScorer
from siameseduo.learning.adaptive.trainer import AdaptiveTrainer
from siameseduo.learning.method import Allowance, MethodConfig
from siameseduo.learning.networks.engines import engine_named


class Adaptive:
    """The default method. Its trainer learns, and its scorer predicts with the weights.

    >>> import numpy as np
    >>> from siameseduo.learning.method import Example
    >>> method = Adaptive(MethodConfig())
    >>> trainer, scorer = method.trainer(width=1), method.scorer()
    >>> trainer.learn([Example(str(t), np.array([t]), int(t > 80)) for t in range(60, 100)])
    >>> scorer.adopt(trainer.weights())
    >>> scores = scorer.score(np.array([[65.0], [95.0], [400.0]]), sources=["pump-7"] * 3)
    >>> scores.probabilities.argmax(axis=1).tolist(), scores.novel.tolist()
    ([0, 1, 1], [False, False, True])
    """

    def __init__(self, config: MethodConfig) -> None:
        if config.strategy is not None:
            raise InputError("the adaptive method chooses its own queries and takes no strategy")
        self._config = config
        self._options = AdaptiveOptions.parse(config.options)
        self._engine = engine_named(config.engine, config.device)
        self.allowance = Allowance(rate=config.budget, cap=MOST_SAVED)

    def scorer(self) -> AdaptiveScorer:
        return AdaptiveScorer(self._config, self._options, self._engine)

    def trainer(self, width: int) -> AdaptiveTrainer:
        return AdaptiveTrainer(self._config, self._options, self._engine, width)

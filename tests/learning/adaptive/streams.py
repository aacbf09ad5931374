"""Small streams, and a person who answers their queries."""

from collections import deque
from dataclasses import dataclass, field

import numpy as np

from siameseduo import ActiveLearner

CENTRES = np.array([[0, 0, 0], [8, 0, 0], [0, 8, 0], [8, 8, 0], [0, 0, 8], [8, 0, 8]], float)


def blobs(count, classes=4, seed=0, spread=1.0, shares=None):
    rng = np.random.default_rng(seed)
    labels = rng.choice(classes, count, p=shares)
    return rng.normal(CENTRES[labels], spread), labels


def taught(classes=4, spread=1.0, without=(), **settings):
    settings = {"budget": 0.03, "options": {"without": without}} | settings
    learner = ActiveLearner("adaptive", **settings)
    learner.teach(zip(*blobs(10 * classes, classes, 99, spread), strict=True))
    return learner


def trainer_of(learner):
    return learner._model.live.trainer


@dataclass
class Played:
    truth: np.ndarray
    predictions: list = field(default_factory=list)
    queries: list = field(default_factory=list)  # (readings so far, row, query)

    @property
    def right(self):
        return np.array([each.label for each in self.predictions]) == self.truth.astype(str)

    @property
    def novel(self):
        return np.array([each.novel for each in self.predictions])


def play(learner, rows, truth, answers=None, delay=0, sources=None):
    """Each answer comes exactly `delay` readings after its query, and is the truth by default.

    A query about an earlier stream's reading goes unanswered.
    """
    played, due, tag = Played(np.asarray(truth)), deque(), learner._model.totals.readings
    answers = truth if answers is None else answers
    while (start := len(played.predictions)) < len(rows):
        span = range(start, min(start + 100, len(rows), due[0][0] if due else len(rows)))
        ids = [f"{tag}:{row}" for row in span]
        theirs = sources and sources[start : span.stop]
        outcomes = learner.observe_many(rows[span], ids, theirs, span, until_query=True)
        played.predictions += [outcome.prediction for outcome in outcomes]
        now = len(played.predictions)
        for query in outcomes[-1].queries:
            if query.id.startswith(f"{tag}:"):
                row = int(query.id.partition(":")[2])
                played.queries.append((now, row, query))
                due.append((now + delay, query.id, answers[row]))
        while due and due[0][0] <= now:
            learner.answer(*due.popleft()[1:])
    return played

import sys

import numpy as np
import pytest
from river.naive_bayes import GaussianNB

from siameseduo import ActiveLearner
from siameseduo.errors import InputError
from siameseduo.learning.method import Example, MethodConfig
from siameseduo.learning.registry import method_named

OWN = """
import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import ExtraTreeClassifier

tree = make_pipeline(StandardScaler(), ExtraTreeClassifier())

class Votes:
    def __init__(self, weight=1.0):
        self.labels, self.weight = [], weight
    def learn(self, features, label):
        self.labels.append(label)
    def predict(self, readings):
        return np.tile(np.bincount(self.labels) ** self.weight, (len(readings), 1))

class Flat(Votes):
    def predict(self, readings):
        return np.zeros(len(readings))

class EveryThird:
    def __init__(self):
        self.seen = 0
    def ask(self, criterion, probabilities, rng):
        self.seen += 1
        return self.seen % 3 == 0

class Unsavable(EveryThird):
    def __init__(self):
        self.seen = {1}
"""
POINTS = np.random.default_rng(0).normal(np.arange(90)[:, None] % 3 * 6, 1, (90, 2))
EXAMPLES = [(point, row % 3) for row, point in enumerate(POINTS)]


@pytest.fixture(autouse=True)
def own_module(tmp_path, monkeypatch):
    """Found in the working directory."""
    (tmp_path / "own.py").write_text(OWN)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    sys.modules.pop("own", None)


def chances(learner, points=POINTS):
    return [list(each.prediction.probabilities.values()) for each in learner.observe_many(points)]


@pytest.mark.parametrize(
    "method",
    [
        "own:tree",
        "sklearn.neighbors:KNeighborsClassifier",
        "sklearn.svm:SVC",
        "river.neighbors:KNNClassifier",
        "river.linear_model:LogisticRegression",  # for two classes only
    ],
)
def test_library_classifiers_learn_from_one_example_on_and_bear_any_value(method):
    learner = ActiveLearner(method)
    learner.teach(EXAMPLES[:1])
    assert learner.observe([np.nan, 1e300]).prediction.label == "0"
    learner.teach([*EXAMPLES[1:], ([np.nan, 0], 0)])
    assert sum(chances(learner, [[np.nan, -1e300]])[0]) == pytest.approx(1)
    assert learner.observe([12, 12]).prediction.label == "2"


def test_river_gives_through_the_adapter_what_it_gives_alone():
    learner, alone = ActiveLearner("river.naive_bayes:GaussianNB"), GaussianNB()
    for point, label in EXAMPLES:
        learner.teach([(point, label)])
        alone.learn_one(dict(enumerate(point)), label)
    expected = alone.predict_proba_one({0: 3.0, 1: 3.1})
    assert chances(learner, [[3.0, 3.1]])[0] == pytest.approx([expected[k] for k in range(3)])


def test_options_reach_the_classifier_and_a_correction_is_unlearned():
    learner = ActiveLearner("own:Votes", budget=1, options={"weight": 2})
    learner.teach([([0], "a"), ([1], "b")])
    asked = next(query for _ in range(20) for query in learner.observe([0]).queries)
    learner.answer(asked.id, "a")
    assert chances(learner, [[0]]) == [[0.8, 0.2]]
    learner.answer(asked.id, "b")
    assert chances(learner, [[0]]) == [[0.2, 0.8]]


@pytest.mark.parametrize("method", ["own:tree", "river.forest:ARFClassifier"])
def test_a_random_classifier_is_saved_without_pickle_and_goes_on_alike(method):
    learner = ActiveLearner(method, options={"examples_per_class": 8})
    for example in EXAMPLES[:40]:
        learner.teach([example])
    learner.save("model")
    assert chances(ActiveLearner.load("model", method=method), POINTS + 3) == chances(
        learner, POINTS + 3
    )
    with pytest.raises(InputError, match=method):
        ActiveLearner.load("model")


def test_a_common_class_is_trimmed_and_a_rare_one_kept():
    trainer = method_named("own:Votes", MethodConfig(options={"examples_per_class": 10})).trainer(1)
    trainer.learn([Example(str(row), np.zeros(1), min(row, 1)) for row in range(100)])
    ids = [example.id for example in trainer.memory()[0]]
    assert (ids[0], ids[-1]) == ("0", "99")
    assert len(ids) <= 11


@pytest.mark.parametrize("method", ["own:Votes", "actiq"])
def test_a_strategy_decides_what_is_asked(method):
    learner = ActiveLearner(method, budget=1, strategy="own:EveryThird")
    learner.teach(EXAMPLES)
    outcomes = learner.observe_many(POINTS[:9])
    assert [row for row, outcome in enumerate(outcomes) if outcome.queries] == [2, 5, 8]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"method": "absent.module:Name"}, "cannot import"),
        ({"method": "own:Absent"}, "cannot import"),
        ({"method": "own:EveryThird"}, "no classifier"),
        ({"method": "sklearn.linear_model:Ridge"}, "no classifier"),
        ({"method": "river.linear_model:LinearRegression"}, "no classifier"),
        ({"method": "own:Votes", "options": {"height": 1}}, "height"),
        ({"method": "own:Flat"}, "predict must give 1 rows of 3"),
        ({"method": "sklearn.svm:SVC", "options": {"C": -1}}, "'C' parameter"),
        ({"method": "actiq", "strategy": "own:Votes"}, "no strategy"),
        ({"method": "actiq", "strategy": "own:Unsavable"}, "its seen"),
    ],
)
def test_a_mistake_is_named(settings, cause):
    with pytest.raises(InputError, match=cause):
        learner = ActiveLearner(**settings)
        learner.teach(EXAMPLES[:3])
        learner.observe([0, 0])

import doctest
from pathlib import Path

import numpy as np
import pytest

from siameseduo import ActiveLearner, InputError
from siameseduo.model import learner as learner_module


def asking(**settings):
    """A learner that wants every label, so that only the model's own limits hold it back."""
    learner = ActiveLearner("actiq", strategy="supervised", **settings)
    learner.teach([([0.0], "low"), ([1.0], "high")])
    return learner


def held(learner):
    examples = learner._model.live.trainer.memory()[0]
    return {example.id: learner.classes[example.label] for example in examples}


def test_the_documented_examples_run():
    readme = Path(__file__).parents[2] / "README.md"
    for result in (doctest.testmod(learner_module), doctest.testfile(str(readme), False)):
        assert result.attempted
        assert not result.failed


def test_it_predicts_nothing_until_it_knows_a_class():
    outcome = ActiveLearner().observe({"temp": 1})
    assert (outcome.prediction.label, outcome.prediction.probabilities) == (None, {})


def test_numbers_and_text_name_one_class():
    learner = ActiveLearner("actiq")
    learner.teach([([0], 1), ([1], 1.0), ([2], "1"), ([3], np.int64(1))])
    assert learner.classes == ["1"]


def test_corrections_and_withdrawals():
    learner = asking()
    learner.observe([0.4], id="r")
    learner.answer("r", "high")
    assert held(learner)["r"] == "high"
    learner.answer("r", "low")
    assert held(learner)["r"] == "low"
    learner.answer("r", None)
    assert "r" not in held(learner)


def test_an_expired_query_can_still_be_answered_and_makes_room():
    learner = asking(query_lifetime=10, max_open_queries=1)
    asked = [learner.observe([0.5], f"r{time}", timestamp=time).queries for time in (0, 5, 11)]
    assert [len(queries) for queries in asked] == [1, 0, 1]
    learner.answer("r0", "low")
    assert held(learner)["r0"] == "low"


def test_the_limit_for_each_hour():
    learner = asking(max_queries_per_hour=2)
    times = [0, 1, 2, 3599, 3600, 3601, 3602]
    asked = [time for time in times if learner.observe([0.5], timestamp=time).queries]
    assert asked == [0, 1, 3600, 3601]


def test_an_open_query_is_answered_after_a_load(tmp_path):
    learner = asking()
    learner.observe([0.9], id="r")
    learner.save(tmp_path / "model")
    (loaded := ActiveLearner.load(tmp_path / "model")).answer("r", "high")
    assert held(loaded)["r"] == "high"


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda: ActiveLearner("magic"), "unknown method 'magic'"),
        (lambda: ActiveLearner(budget=2), "budget"),
        (lambda: ActiveLearner(buget=0.1), "buget: no such setting"),
        (lambda: ActiveLearner("actiq", options={"depth": 3}), "options.depth"),
        (lambda: asking().answer("never", "low"), "no query has id 'never'"),
        (lambda: asking().observe([1, 2]), "2 features"),
        (lambda: asking().teach([([1], "")]), "empty"),
        (lambda: asking(classes=["low", "high"]).teach([([1], "hihg")]), "nearest is 'high'"),
    ],
)
def test_mistakes_are_named(mistake, cause):
    with pytest.raises(InputError, match=cause):
        mistake()


def test_a_file_cannot_choose_what_is_imported(tmp_path):
    ActiveLearner("sklearn.naive_bayes:GaussianNB").save(tmp_path / "model")
    with pytest.raises(InputError, match="name that as the method"):
        ActiveLearner.load(tmp_path / "model")


def test_a_class_whose_only_label_is_taken_back_is_neither_listed_nor_predicted():
    learner = ActiveLearner(budget=1)
    learner.teach(
        [({"x": x + step / 10}, name) for x, name in enumerate("ab") for step in range(5)]
    )
    asked = next(query for _ in range(99) for query in learner.observe({"x": 0.7}).queries)
    learner.answer(asked.id, "typo")
    assert list(learner.observe({"x": 0.7}).prediction.probabilities) == ["a", "b", "typo"]
    learner.answer(asked.id, None)
    assert (
        list(learner.observe({"x": 0.7}).prediction.probabilities) == learner.classes == ["a", "b"]
    )

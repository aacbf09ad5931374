"""What holds for every method."""

import numpy as np
import pytest

from siameseduo import ActiveLearner
from siameseduo.learning.registry import METHODS, PAPER_METHODS
from siameseduo.storage.packing import pack

CASES = [
    *({"method": name} for name in METHODS),
    *({"method": name, "strategy": "supervised"} for name in PAPER_METHODS[:3]),
    {"method": "sklearn.naive_bayes:GaussianNB"},
    {"method": "river.naive_bayes:GaussianNB"},
]
ROWS = np.random.default_rng(0).random((8000, 3))
TRUTH = np.digitize(ROWS[:, 0], [1 / 3, 2 / 3])


@pytest.fixture(params=CASES, ids=lambda case: "-".join(case.values()))
def case(request):
    return request.param


def started(case, **settings):
    learner = ActiveLearner(**{"budget": 0.1} | case | settings)
    learner.teach(zip(ROWS[-30:], TRUTH[-30:], strict=True))
    return learner


def run(learner, start, stop, batch=1):
    """Every prediction and query, with each query answered at once."""
    probabilities, asked = [], []
    while start < stop:
        span = range(start, min(stop, start + batch))
        outcomes = learner.observe_many(ROWS[span], map(str, span), None, span, until_query=True)
        probabilities += [list(outcome.prediction.probabilities.values()) for outcome in outcomes]
        start += len(outcomes)
        for query in outcomes[-1].queries:
            asked.append((start, query.id))
            learner.answer(query.id, TRUTH[int(query.id)])
    return np.array(probabilities), asked


def trained_state(learner):
    return pack(learner._model.live.trainer.state())


def test_it_learns(case):
    count = 400 if "strategy" in case else 1500
    probabilities, asked = run(learner := started(case, budget=0.2), 0, count, batch=100)
    predicted = np.array(learner.classes, int)[probabilities.argmax(axis=1)]
    assert asked
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, atol=1e-4)
    assert np.mean((predicted == TRUTH[:count])[-150:]) > 0.6


def test_predicting_changes_no_weights(case):
    run(learner := started(case), 0, 100)
    before, weights = trained_state(learner), learner._model.published().weights
    packed, scorer = pack(weights), learner._model.live.method.scorer()
    scorer.adopt(weights)
    scorer.score(ROWS[:500], [""] * 500)
    assert pack(weights) == packed
    assert trained_state(learner) == before


def test_same_seed_same_result(case):
    first, second = (run(started(case, seed=3), 0, 200) for _ in range(2))
    assert np.array_equal(first[0], second[0])
    assert first[1] == second[1]


def test_a_batch_equals_one_by_one(case):
    single, batched = run(started(case), 0, 300), run(started(case), 0, 300, batch=64)
    assert single[1] == batched[1]
    np.testing.assert_allclose(single[0], batched[0], atol=1e-4)


def test_saved_and_restored_it_goes_on_alike(case, tmp_path):
    run(learner := started(case), 0, 137)
    learner.save(tmp_path / "model")
    restored = ActiveLearner.load(tmp_path / "model", method=case["method"])
    expected, found = run(learner, 137, 350), run(restored, 137, 350)
    assert expected[1] == found[1]
    np.testing.assert_allclose(expected[0], found[0], atol=1e-6)


def test_memory_is_bounded(case):
    learner, sizes = started(case, max_closed_queries=20, max_open_queries=20), []
    for _ in range(3):
        learner.teach(zip(ROWS[:3000], TRUTH[:3000], strict=True))
        learner.observe_many(ROWS[:1000])
        sizes.append(len(pack(learner._model.parts() | {"scoring": learner._scoring.state()})))
    assert sizes[2] < 1.1 * sizes[1]


def test_a_repeated_label_changes_nothing(case):
    _, asked = run(learner := started(case), 0, 100)
    before = trained_state(learner), learner._model.live.number
    for _, id in asked:
        learner.answer(id, float(TRUTH[int(id)]))
    assert asked
    assert (trained_state(learner), learner._model.live.number) == before


def test_extreme_and_missing_values_leave_it_usable(case):
    run(learner := started(case), 0, 50)
    odd = [[1.7e308, -1.7e308, 0], [None, float("nan"), float("inf")]]
    learner.teach([(row, 0) for row in odd])
    learner.observe_many(odd * 20)
    assert np.isfinite(run(learner, 50, 100)[0]).all()

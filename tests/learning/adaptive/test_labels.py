"""Labels that come late, wrong or corrected, and what is said about accuracy."""

import numpy as np
import pytest

from siameseduo import ActiveLearner
from siameseduo.learning.adaptive.calibration import UNCALIBRATED, PredictionLog, calibrated
from siameseduo.learning.adaptive.stacking import Stacker
from tests.learning.adaptive.streams import CENTRES, blobs, play, taught, trainer_of


def test_it_does_not_ask_about_one_novelty_again_while_it_waits():
    rows, truth = blobs(1000, classes=5, spread=0.5)
    played = play(taught(), rows, truth, delay=2000)
    assert [query.reason for _, _, query in played.queries].count("novel") == 1


def test_wrong_and_late_labels_cost_little():
    def accuracy(seed):
        rows, truth = blobs(2500)
        answers = np.where(np.random.default_rng(seed).random(2500) < 0.15, (truth + 1) % 4, truth)
        return play(taught(), rows, truth, answers, delay=300).right.mean()

    accuracies = [accuracy(seed) for seed in range(1, 6)]
    assert accuracies[0] > 0.97
    assert np.mean(accuracies) > 0.97


def test_a_correction_takes_effect_at_once():
    learner = taught()
    rows = np.random.default_rng(0).normal(CENTRES[5], 0.3, (50, 3))
    query = play(learner, rows, np.full(50, 7), delay=100).queries[0][2]
    for label in ("mistake", "leak"):
        learner.answer(query.id, label)
        assert learner.observe(CENTRES[5]).prediction.label == label
    learner.answer(query.id, None)
    assert learner.observe(CENTRES[5]).prediction.novel


def test_queries_keep_to_the_budget_and_explain_themselves():
    played = play(taught(), *blobs(1500))
    assert len(played.queries) > 15
    for count, (now, row, query) in enumerate(played.queries, 1):
        assert count <= 0.03 * now
        assert query.nearest[0]["label"] == str(played.truth[row])
        distances = [near["distance"] for near in query.nearest]
        assert len(distances) == 3
        assert distances == sorted(distances)
    assert {"representative", "audit"} <= {q.reason for _, _, q in played.queries}


def test_a_query_is_called_uncertain_only_if_its_prediction_was():
    played = play(taught(spread=2), *blobs(1500, spread=2))
    chances = [
        q.probabilities[q.predicted] for _, _, q in played.queries if q.reason == "uncertain"
    ]
    assert chances
    assert max(chances) <= 0.9


def test_accuracy_and_probabilities_are_not_biased_by_hard_questions():
    found = []
    for seed in range(4):
        learner = taught(spread=3, budget=0.1, seed=seed)
        played = play(learner, *blobs(3500, spread=3))
        hard = [
            played.right[row] for _, row, query in played.queries if query.reason == "uncertain"
        ]
        confidence = [max(each.probabilities.values()) for each in played.predictions[500:]]
        found.append([*map(np.mean, (played.right[500:], hard, confidence)), *learner.accuracy])
    accuracy, hard, confidence, _, low, high = np.mean(found, axis=0)
    assert hard < low < accuracy < high < low + 0.3
    assert confidence == pytest.approx(accuracy, abs=0.06)


def test_calibration_undoes_overconfidence_and_only_audits_count_for_accuracy():
    record = PredictionLog()
    for at in range(100):
        kind = "audit" if at < 10 else "sample"
        record.add(str(at), np.array([0.99, 0.01]), UNCALIBRATED, int(at % 5 == 0), kind)
    assert calibrated(np.array([[0.99, 0.01]]), record.fit(1))[0, 0] == pytest.approx(0.8, abs=0.04)
    assert record.accuracy() == pytest.approx((0.8, 0.490, 0.943), abs=0.001)


def test_an_audit_from_before_any_prediction_is_no_mistake():
    record = PredictionLog()
    record.add("first", np.empty(0), UNCALIBRATED, 0, "audit")
    assert record.accuracy() is None
    record.add("second", np.array([1.0]), UNCALIBRATED, 0, "audit")
    assert record.accuracy()[0] == 1


def test_the_stack_finds_the_member_that_knows():
    stack, rng = Stacker(members=2), np.random.default_rng(0)
    for at in range(150):
        votes = np.zeros((4, 3), np.float32)
        votes[0, at % 3], votes[1, rng.integers(3)] = 2, 2
        stack.record(str(at), votes, np.arange(3), at % 3 if at % 10 else 1)
    knowing, guessing, *_ = stack.fit(lasting=0)
    assert knowing > 2 * guessing >= 0


@pytest.mark.parametrize("late_reports", [0, 1000])
def test_a_models_own_earlier_predictions_do_not_outvote_what_people_teach(late_reports):
    rng = np.random.default_rng(0)
    rows = rng.random((1500, 2))
    truth = (rows[:, 0] > 0.5).astype(int)
    learner = ActiveLearner("adaptive", budget=0.01)
    learner.teach(zip(rows[:30], truth[:30], strict=True))
    learner.observe_many(rows[100:400])
    trainer = trainer_of(learner)
    earlier = list(trainer._selector.pool.sample)
    learner.teach(zip(rows[30:80], 1 - truth[30:80], strict=True))
    if late_reports:  # of readings that were scored before the new weights came
        assert trainer.observe(300 + late_reports, earlier)
    (scorer := learner._model.live.method.scorer()).adopt(trainer.weights())
    chances = scorer.score(rows[500:], [str(row) for row in range(1000)]).probabilities
    said = np.array(learner.classes, int)[chances.argmax(axis=1)]
    assert (said == truth[500:]).mean() < 0.35

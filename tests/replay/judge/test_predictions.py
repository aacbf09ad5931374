import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score, confusion_matrix, roc_auc_score

from siameseduo_replay.judge import predictions


def gmean_by_the_definition(truth, predicted, classes, drifts):
    curve = []
    for position, (true, guess) in enumerate(zip(truth, predicted, strict=True)):
        if position == 0 or position in drifts:
            hits, seen = np.zeros(classes), np.zeros(classes)
        if true >= 0:
            hits[true] = (true == guess) + 0.99 * hits[true]
            seen[true] = 1 + 0.99 * seen[true]
        recalls = np.divide(hits, seen, out=np.ones(classes), where=seen > 0)
        curve.append(recalls.prod() ** (1 / classes))
    return curve


def test_gmean_worked_out_on_paper():
    # Class 0: hit, miss, so 0.99 / 1.99. Class 1: miss, hit, so 1 / 1.99.
    curve = predictions.gmean_curve(np.array([0, 0, 1, 1]), np.array([0, 1, 0, 1]), 2)
    assert curve == pytest.approx([1, (0.99 / 1.99) ** 0.5, 0, 0.99**0.5 / 1.99])


@pytest.mark.parametrize("seed", range(5))
def test_gmean_follows_its_definition_through_drifts_and_gaps(seed):
    rng = np.random.default_rng(seed)
    truth = rng.integers(-1, 4, 900)
    predicted = np.where(rng.random(900) < 0.6, truth, rng.integers(-1, 5, 900))
    expected = gmean_by_the_definition(truth, predicted, 5, (300, 301, 700))
    assert predictions.gmean_curve(truth, predicted, 5, (700, 300, 301, 5000)) == pytest.approx(
        expected
    )


def test_a_recall_that_fades_to_nothing_comes_back():
    predicted = np.array([0] + [1] * 90_000 + [0] * 3000)
    curve = predictions.gmean_curve(np.zeros(len(predicted), int), predicted, 2)
    assert curve[90_000] == pytest.approx(0)
    assert curve[-1] == pytest.approx(1)


@pytest.mark.parametrize("classes", [3, 7])
def test_pmauc_is_scikit_learns_one_against_one_on_the_last_500(classes):
    rng = np.random.default_rng(classes)
    truth = rng.choice(classes, 800, p=rng.dirichlet(np.full(classes, 5)))
    votes = rng.integers(1, 4, (800, classes)) + np.eye(classes)[truth]  # with many ties
    shares = votes / votes.sum(axis=1, keepdims=True)
    expected = roc_auc_score(truth[-500:], shares[-500:], multi_class="ovo")
    assert predictions.pmauc(truth, shares) == pytest.approx(expected)


def test_pmauc_skips_absent_classes_and_needs_two():
    shares = np.array([[0.8, 0, 0.2], [0.4, 0, 0.6], [0.5, 0, 0.5], [0.1, 0, 0.9]])
    assert predictions.pmauc(np.array([0, 0, 2, 2]), shares) == 0.75
    assert predictions.pmauc(np.array([0, 0, -1, 0]), shares) is None


def test_confusion_and_recalls_are_scikit_learns():
    truth, predicted = np.random.default_rng(0).integers(3, size=(2, 200))
    counts = predictions.confusion(truth, predicted, 4)
    assert (counts[:3, :3] == confusion_matrix(truth, predicted)).all()
    expected = balanced_accuracy_score(truth, predicted)
    assert np.nanmean(predictions.recalls(counts)) == pytest.approx(expected)


def test_no_prediction_is_a_miss_and_no_truth_is_not_counted():
    counts = predictions.confusion(np.array([0, 0, -1]), np.array([0, -1, 0]), 1)
    assert counts.tolist() == [[1, 1]]
    assert predictions.recalls(counts).tolist() == [0.5]

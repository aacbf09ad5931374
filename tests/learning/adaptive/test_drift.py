import numpy as np

from siameseduo.learning.adaptive.drift import DriftDetector, Forecast
from siameseduo.learning.adaptive.example_weights import ExampleWeights
from siameseduo.learning.method import Example
from tests.learning.adaptive.streams import CENTRES, blobs, play, taught, trainer_of


def test_a_steady_stream_begins_no_era():
    learner = taught(spread=2)
    play(learner, *blobs(3000, spread=2))
    assert trainer_of(learner)._drift.eras == []


def test_labels_reveal_a_change_that_readings_hide_and_the_old_concept_returns():
    learner = taught()
    trainer = trainer_of(learner)
    play(learner, *blobs(1000))
    rows, truth = blobs(1000, seed=1)
    assert play(learner, rows, (truth + 1) % 4).right[300:].mean() > 0.97
    assert trainer.insight().drift_alarms >= 1
    assert 1000 < trainer._drift.eras[0] < 1200 or 950 < trainer._drift.eras[0] <= 1000
    starters = trainer._memory.positions == 0
    assert starters.sum() == 40
    assert not trainer._memory.active[starters].any()

    assert play(learner, *blobs(600, seed=2)).right[300:].mean() > 0.97
    assert trainer._memory.active[trainer._memory.positions == 0].all()


def test_without_label_alarms_that_change_is_slow_to_learn():
    learner = taught(without=["label_alarms"])
    play(learner, *blobs(1000))
    rows, truth = blobs(500, seed=1)
    assert play(learner, rows, (truth + 1) % 4).right[300:].mean() < 0.8


def test_drift_sets_aside_neither_a_rare_class_nor_a_pinned_example():
    learner = taught(classes=5)
    trainer = trainer_of(learner)
    trainer.learn([Example("pin", CENTRES[0], learner.classes.index("0"), pinned=True)])
    rows, truth = blobs(1200, seed=1)
    play(learner, rows, (truth + 1) % 4)
    assert trainer._drift.eras
    assert trainer._memory.active[trainer._memory.ids.index("pin")]
    assert learner.observe(CENTRES[4]).prediction.label == "4"


def test_gradual_drift_is_followed():
    rows, truth = blobs(3000, classes=2)
    turn = np.linspace(0, np.pi, len(rows))
    rows[:, :2] += (4 * (2 * truth - 1) * [np.cos(turn) - 1, np.sin(turn)]).T
    assert play(taught(classes=2), rows, truth).right.mean() > 0.97


def example(at, label):
    return Example(str(at), np.zeros(1), label, position=at)


def test_errors_that_the_model_foresaw_are_no_evidence():
    hard, sure = DriftDetector(), DriftDetector()
    doubtful, mistaken = Forecast(0, 0.3, 4), [Forecast(2, 0.001, 4), Forecast(3, 0.001, 4)]
    assert not any(hard.update_with_label(example(at, at % 4), doubtful, 0, 1) for at in range(50))
    assert [sure.update_with_label(example(at, at), mistaken[at], 0, 1) for at in (0, 1)] == [
        False,
        True,
    ]


def test_the_same_mistake_again_and_again_is_drift_and_scattered_ones_are_not():
    def alarms(labels):
        drift, forecast = DriftDetector(), Forecast(0, 0.03, 12)
        return any(
            drift.update_with_label(example(*told), forecast, 0, 1) for told in enumerate(labels)
        )

    assert alarms([1, 1, 1, 1])
    assert not alarms([1, 2, 3, 4])


def test_drift_that_blurs_the_classes_does_not_hide_itself():
    def evidence(competences):
        drift = DriftDetector()
        for competence in competences:
            drift.update_with_label(example(0, 0), Forecast(0, 0.9, 4), 0, competence)
        drift.update_with_label(example(1, 1), Forecast(0, 0.001, 4), 0, competences[-1])
        return drift.evidence

    assert evidence([0.9, 0.3]) == evidence([0.9, 0.9]) > evidence([0.3, 0.3])


def test_after_an_alarm_a_rare_class_outlasts_its_common_neighbours_tail_but_not_its_move():
    def rare_class_stays(strays):
        rng = np.random.default_rng(0)
        places = np.repeat([0, 4, 0, 4], [10, 10, 48 - strays, strays])
        points = (rng.normal(size=(68, 2)) + places[:, None]).astype(np.float32)
        labels, eras = np.repeat([0, 1, 0], [10, 10, 48]), np.repeat([0, 1], [20, 48])
        kept, _ = ExampleWeights(points, labels, 2 * eras + labels).in_force(
            eras, eras == 1, recall=True
        )
        return kept[labels == 1].all()

    assert rare_class_stays(strays=4)
    assert not rare_class_stays(strays=48)


def test_wrong_labels_of_two_classes_seldom_begin_an_era_and_do_no_harm():
    """Two slips in a row look just like drift, and 120 labels hold about one such pair."""
    eras, accuracies = [], []
    for seed in range(8):
        learner = taught(classes=2, spread=2, seed=seed)
        rows, truth = blobs(4000, classes=2, spread=2, seed=seed)
        wrong = np.random.default_rng(1 + seed).random(len(truth)) < 0.1
        accuracies.append(play(learner, rows, truth, answers=truth ^ wrong).right.mean())
        eras.append(len(trainer_of(learner)._drift.eras))
    assert np.mean(eras) <= 1.5
    assert np.mean(accuracies) > 0.95  # of a possible 0.977


def test_readings_follow_moving_classes_while_labels_are_late():
    rows, truth = blobs(3000, classes=2)
    rows[:, 0] += np.linspace(0, 18, len(rows))
    guided, unguided = (
        play(taught(classes=2, budget=0.1, without=without), rows, truth, delay=500).right.mean()
        for without in ([], ["unlabelled"])
    )
    assert guided > 0.95
    assert guided > unguided + 0.03


def test_without_labels_the_weights_are_refitted_less_while_the_readings_stay_alike():
    def refits(wear):
        rows, _ = blobs(4000)
        rows[:, 2] += np.linspace(0, wear, len(rows))
        return taught().observe_many(rows)[-1].prediction.model_version

    assert refits(wear=0) < refits(wear=30)

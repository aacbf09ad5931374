"""Cold starts, new classes, rare classes and the memory."""

import numpy as np

from siameseduo import ActiveLearner
from siameseduo.learning.adaptive.memory import ExampleMemory
from siameseduo.learning.adaptive.options import MEMBERS
from siameseduo.learning.method import Example
from siameseduo.storage.packing import pack
from tests.learning.adaptive.streams import CENTRES, blobs, play, taught, trainer_of


def test_a_cold_start_finds_every_class_with_its_loan():
    played = play(ActiveLearner("adaptive"), *blobs(500, classes=6))
    assert played.predictions[0].label is None
    assert len(played.queries) <= 20 + 5
    assert played.right[150:].mean() > 0.97


def test_one_class_keeps_its_loan_for_the_first_novel_reading():
    learner = taught(classes=1, budget=0.001)
    assert len(play(learner, *blobs(600, classes=1)).queries) <= 2
    rows, truth = blobs(300, classes=2, seed=1)
    played = play(learner, rows, truth)
    assert played.novel[truth.argmax()]
    assert (truth[played.queries[0][1]], played.queries[0][2].reason) == (1, "novel")
    assert played.right[110:].mean() > 0.98


def test_a_rare_new_class_is_asked_about_and_learned():
    rows, truth = blobs(2000, classes=5, shares=[0.2475] * 4 + [0.01])
    played = play(taught(budget=0.01), rows, truth)
    assert played.right[truth == 4][3:].mean() > 0.9
    assert played.novel[truth < 4].mean() < 0.005


def test_slow_wear_stays_novel_until_someone_labels_it():
    rows, truth = blobs(3000, classes=2)
    rows[:, 2] += np.linspace(0, 30, len(rows))
    played = play(taught(classes=2), rows, truth, answers=[None] * len(rows))
    assert played.novel[:100].mean() < 0.05
    assert played.novel[1000:].all()


def test_a_class_may_lose_every_example_and_come_back():
    learner = taught(classes=2)
    trainer = trainer_of(learner)
    held = trainer.memory()[0]
    trainer.forget({example.id for example in held if example.label == 0})
    scorer = learner._model.live.method.scorer()
    scorer.adopt(trainer.weights())
    assert scorer.score(CENTRES[:2], ["", ""]).probabilities.tolist() == [[0, 1], [0, 1]]
    trainer.forget({example.id for example in held})
    scorer.adopt(trainer.weights())
    assert scorer.score(CENTRES[:2], ["", ""]).probabilities.shape == (2, 0)
    trainer.learn(held)
    scorer.adopt(trainer.weights())
    rows = np.array([example.features for example in held])
    predicted = scorer.score(rows, [""] * len(rows)).probabilities.argmax(axis=1)
    assert predicted.tolist() == [example.label for example in held]


def test_a_hundred_classes_from_a_large_file_fit_a_bounded_memory():
    rng = np.random.default_rng(0)
    centres, truth = rng.normal(0, 3, (100, 12)), rng.integers(100, size=3300)
    rows, learner = rng.normal(centres[truth]), ActiveLearner("adaptive")
    learner.teach(zip(rows[300:], truth[300:], strict=True))
    assert play(learner, rows[:300], truth[:300]).right.mean() > 0.97
    examples, encodings = trainer_of(learner).memory()
    assert len(examples) == len(encodings) == 1000
    assert len(pack(trainer_of(learner).weights())) < 1_000_000


def test_rare_and_pinned_examples_outlast_a_flood():
    memory = ExampleMemory(1, capacity=40)
    flood = [Example(str(at), np.zeros(1), 0, position=at) for at in range(1, 200)]
    kept = [Example("rare", np.ones(1), 1), Example("pinned", np.ones(1), 0, pinned=True)]
    for example in kept + flood:
        memory.add([example])
    assert memory.ids == ["rare", "pinned", *map(str, range(161, 200))]


def test_the_siamese_networks_alone_can_classify_and_the_rest_can_without_them():
    for without in (["siamese"], [member for member in MEMBERS if member != "siamese"]):
        assert play(taught(without=without), *blobs(200)).right.mean() > 0.95


def test_a_class_of_one_example_does_not_hide_the_next_new_class():
    learner = taught(classes=1)
    learner.teach([(CENTRES[label], label) for label in (1, 2, 3)])
    assert learner.observe(CENTRES[4]).prediction.novel


def test_classes_told_apart_by_their_shape_are_known_at_any_amplitude():
    rng = np.random.default_rng(0)
    shapes = np.array([[3, 3, 3, 3, 1, 1, 1, 1], [1, 1, 1, 1, 3, 3, 3, 3], [3, 1] * 4])
    truth = rng.integers(3, size=2030)
    rows = rng.normal(0, shapes[truth]) * rng.lognormal(0, 0.5, (len(truth), 1))
    learner = ActiveLearner(budget=0.1)
    learner.teach(zip(rows[:30], truth[:30], strict=True))
    assert play(learner, rows[30:], truth[30:]).right[1000:].mean() > 0.75

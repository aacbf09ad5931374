"""Each step of the published method, against cases worked out from its description."""

from itertools import combinations

import numpy as np
import pytest

from siameseduo import ActiveLearner
from siameseduo.learning.budget import steady_allowance
from siameseduo.learning.method import Example, MethodConfig
from siameseduo.learning.networks.augmentation import augment
from siameseduo.learning.networks.pairs import balanced_pairs
from siameseduo.learning.papers.memory import ClassQueues
from siameseduo.learning.registry import method_named
from siameseduo.learning.strategy import RuleScorer


def test_memory_is_a_queue_for_each_class():
    memory = ClassQueues(2, 1)
    for id, label in [("a", 1), ("b", 0), ("c", 1), ("d", 1), ("b", 1)]:
        memory.add(Example(id, np.zeros(1), label))
    assert [example.id for example in memory.examples()] == ["d", "b"]


def test_pairs_are_alike_then_unlike_and_balanced():
    labels = np.array([0, 0, 1, 1, 2])
    pairs, alike = balanced_pairs(labels, np.random.default_rng(0))
    assert pairs[:7].tolist() == [[0, 0], [1, 1], [2, 2], [3, 3], [4, 4], [0, 1], [2, 3]]
    assert alike.tolist() == [1] * 7 + [0] * 7
    unlike = {(a, b) for a, b in combinations(range(5), 2) if labels[a] != labels[b]}
    drawn = set(map(tuple, pairs[7:].tolist()))
    assert len(drawn) == 7
    assert drawn < unlike


def test_the_alike_side_is_sampled_down_when_it_is_larger():
    pairs, alike = balanced_pairs(np.array([0] * 6 + [1]), np.random.default_rng(0))
    assert alike.tolist() == [1] * 6 + [0] * 6
    assert pairs[6:].tolist() == [[point, 6] for point in range(6)]


def test_augmentation():
    own = np.array([[1.0, 0.0], [10.0, 1.0], [0.0, 2.0]])
    points, labels = augment(own, np.zeros(3, int), (1, 1, 2000), np.random.default_rng(0))
    assert len(points) == len(labels) == 3 * 2003
    # By cosine, not by distance, the first point's neighbour is the second.
    np.testing.assert_allclose(points[3:6], [[1.9, 0.1], [9.1, 0.9], [1.0, 1.9]], rtol=1e-6)
    np.testing.assert_allclose(points[6:9], own + 0.1 * (own - [11 / 3, 1]), rtol=1e-6)
    noise = points[9:].reshape(-1, 3, 2) - own
    np.testing.assert_allclose(noise.std(axis=(0, 1)), 0.1 * own.std(axis=0), rtol=0.03)


def test_one_label_takes_the_papers_number_of_steps():
    trainer = method_named("siameseduo", MethodConfig()).trainer(2)
    rng = np.random.default_rng(0)
    trainer.learn([Example(f"{n}", rng.random(2), n % 10) for n in range(100)])
    assert trainer.state()["networks"]["adam"]["steps"] == 0
    trainer.learn([Example("asked", rng.random(2), 0, note={})])
    networks = trainer.state()["networks"]
    assert (networks["first"]["adam"]["steps"], networks["adam"]["steps"]) == (18, 1579)


@pytest.mark.parametrize("budget", [0.0001, 0.01, 0.1, 0.25])
def test_the_query_rule_is_the_papers_reading_by_reading(budget):
    criteria = np.random.default_rng(1).random(20_000)
    rng, threshold, used, expected = np.random.default_rng([0, 1]), 1.0, 0.0, []
    for criterion in criteria:
        asked = False
        if used / 300 < budget:
            asked = criterion <= threshold * rng.normal(1, 1)
            threshold *= 0.99 if asked else 1.01
        used = asked + used * 299 / 300
        expected.append(asked)

    rule = RuleScorer(MethodConfig(budget=budget))
    parts = np.array_split(criteria, 37)
    requested = np.concatenate([rule.requests(part, part[:, None]) for part in parts])
    assert requested.tolist() == expected

    allowance = steady_allowance(budget)
    tokens = allowance.start
    for asked in expected:
        tokens = min(tokens, allowance.cap) + allowance.rate - asked
        assert tokens >= 0  # the bucket never changes what one such rule asks


def test_steady_rates():
    assert steady_allowance(0.01).rate == pytest.approx(0.0116, abs=2e-4)
    assert steady_allowance(0.0001).rate == pytest.approx(0.00094, abs=2e-5)


def test_without_starters_it_predicts_once_the_declared_queues_are_full():
    learner = ActiveLearner("siameseduo", budget=0.5, classes=["a", "b"], options={"memory": 2})
    for value, label in [(0.1, "a"), (0.2, "a"), (0.8, "b"), (0.9, "b")]:
        outcome = learner.observe([value])
        assert outcome.prediction.label is None
        learner.answer(outcome.queries[0].id, label)
    assert learner.observe([0.5]).prediction.label in ("a", "b")

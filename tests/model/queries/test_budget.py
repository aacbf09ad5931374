import numpy as np

from siameseduo import ActiveLearner
from siameseduo.learning.method import Allowance
from siameseduo.model.queries.budget import LOAN, TokenBucket
from tests.learning.adaptive.streams import blobs, play


def drain(bucket, may_borrow):
    tokens = bucket.available(0, may_borrow)
    for _ in range(tokens):
        bucket.spend(0)
    return tokens


def test_a_loan_outlasts_the_second_class_and_a_restart():
    bucket, restored = (TokenBucket(Allowance(rate=0.01, cap=64), None) for _ in range(2))
    assert bucket.available(0, may_borrow=True) == LOAN
    bucket.spend(0)
    restored.restore(bucket.state())
    assert restored.available(0, may_borrow=False) == LOAN - 1


def test_a_loan_is_paid_back_from_half_of_what_is_earned():
    bucket = TokenBucket(Allowance(rate=0.01, cap=64), None)
    asked = [drain(bucket, may_borrow=True)]
    for _ in range(6):
        bucket.fill(1000)
        asked.append(drain(bucket, may_borrow=False))
    assert asked == [20, 5, 5, 5, 5, 10, 10]


def test_a_budget_of_nothing_lends_nothing():
    assert TokenBucket(Allowance(rate=0, cap=64), None).available(0, may_borrow=True) == 0


def test_a_cold_start_is_never_more_than_its_loan_ahead_and_ends_within_its_share():
    played = play(ActiveLearner(budget=0.02), *blobs(2500, classes=6, spread=3))
    readings = np.array([so_far for so_far, _, _ in played.queries])
    ahead = np.arange(1, len(readings) + 1) - 0.02 * readings
    assert 5 < ahead.max() <= LOAN
    assert len(readings) <= 0.02 * 2500

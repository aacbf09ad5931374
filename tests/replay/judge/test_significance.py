import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.formula.api import ols
from statsmodels.stats.anova import AnovaRM

from siameseduo_replay.judge.significance import significance


@pytest.fixture
def scores():
    rng = np.random.default_rng(0)
    luck = rng.normal(0, 0.1, 8)
    levels = {"a": 0.5, "b": 0.485, "c": 0.6}
    return {name: list(level + luck + rng.normal(0, 0.02, 8)) for name, level in levels.items()}


def as_frame(scores):
    return pd.DataFrame(scores).reset_index(names="seed").melt("seed", var_name="method")


def test_anova_is_statsmodels(scores):
    expected = AnovaRM(as_frame(scores), "value", "seed", ["method"]).fit().anova_table.iloc[0]
    test = significance(scores)
    assert [test.f, *test.degrees, test.p] == pytest.approx(list(expected))


def test_least_significant_difference_is_statsmodels_contrast_with_seeds_as_blocks(scores):
    fit = ols("value ~ C(method) + C(seed)", as_frame(scores)).fit()
    test = significance(scores)
    by_pair = {frozenset((d.better, d.worse)): d for d in test.differences}
    for other in "bc":
        expected = fit.pvalues[f"C(method)[T.{other}]"]
        assert by_pair[frozenset(("a", other))].p == pytest.approx(expected)
    low, high = fit.conf_int().loc["C(method)[T.b]"]
    assert test.least_difference == pytest.approx((high - low) / 2)
    assert {d.worse for d in test.differences if d.significant and d.better == "c"} == {"a", "b"}
    assert not by_pair[frozenset("ab")].significant


def test_two_methods_are_a_paired_t_test_on_the_seeds_both_have(scores):
    test = significance({"a": scores["a"], "b": scores["b"][:5]})
    assert test.p == pytest.approx(stats.ttest_rel(scores["a"][:5], scores["b"][:5]).pvalue)


def test_scores_that_never_vary():
    assert significance({"a": [0.1] * 3, "b": [0.1] * 3}).p == pytest.approx(1)
    assert significance({"a": [0.1] * 3, "b": [0.2] * 3}).differences[0].significant
    assert significance({"a": [0.1], "b": [0.2]}) is None

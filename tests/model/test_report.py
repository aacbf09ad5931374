import numpy as np
import pytest

from siameseduo.model.entries.report import thin


def test_thinning_keeps_a_lone_novel_reading_without_biasing_the_sample():
    novel, rng = np.arange(200) == 77, np.random.default_rng(0)
    draws = [thin(novel, 20, rng) for _ in range(500)]
    assert all(drawn.sum() == 20 and drawn[77] != rescued[77] for drawn, rescued in draws)
    assert np.mean([drawn[77] for drawn, _ in draws]) == pytest.approx(0.1, abs=0.04)


def test_a_flood_of_novel_readings_is_thinned_too():
    drawn, rescued = thin(np.ones(1000, bool), 20, np.random.default_rng(0))
    assert (drawn | rescued).sum() == 25

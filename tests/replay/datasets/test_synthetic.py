import numpy as np
import pytest

from siameseduo_replay.datasets.synthetic import RECIPES, STREAMS_2020, STREAMS_2025, generate


def classes_of(stream):
    return np.array(stream.labels, int)


@pytest.mark.parametrize("name", RECIPES)
def test_size_range_and_starters(name):
    stream = generate(name, seed=1)
    readings, starters = (18_000, 10) if name in STREAMS_2025 else (5000, 5)
    assert len(stream) == readings
    assert 0 <= stream.features.min() < stream.features.max() <= 1
    assert [label for _, label in stream.starters] == list(np.repeat(stream.classes, starters))


def test_there_are_15_and_8():
    assert (len(STREAMS_2025), len(STREAMS_2020)) == (15, 8)


def test_sea_switches_its_bands_at_each_drift():
    stream = generate("sea-recurrent")
    sums = 15 * stream.features.sum(axis=1)
    before, after = np.digitize(sums, range(2, 19, 2)), np.digitize(sums, range(12, 29, 2))
    expected = [before[:3000], after[3000:8000], before[8000:13_000], after[13_000:]]
    assert (np.concatenate(expected) == classes_of(stream)).all()


def test_sea4_cuts():
    stream = generate("sea4-drift")
    sums = 10 * stream.features.sum(axis=1)
    expected = [np.digitize(sums[:2500], [3, 5, 7]), np.digitize(sums[2500:], [2, 6, 8])]
    assert (np.concatenate(expected) == classes_of(stream)).all()


def test_a_disc_is_filled_evenly():
    stream = generate("circles-original")
    radii = np.hypot(*(15 * stream.features[classes_of(stream) == 0] - 4).T)
    assert radii.max() <= 3
    assert np.mean(radii < 1.5) == pytest.approx(0.25, abs=0.03)


def test_a_blob_moves():
    stream = generate("blobs-abrupt")
    points = 15 * stream.features[3000:][classes_of(stream)[3000:] == 4]
    assert points.mean(axis=0) == pytest.approx([10, 3, 8], abs=0.15)
    assert points.std(axis=0) == pytest.approx([1.5] * 3, abs=0.1)


@pytest.mark.parametrize(
    ("name", "majority"),
    [("sea-imbalanced", 0.991), ("blobs-abrupt-imbalanced", 0.89), ("circles10-both", 0.955)],
)
def test_imbalance(name, majority):
    assert np.mean(classes_of(generate(name)) == 0) == pytest.approx(majority, abs=0.008)


def test_the_seed_decides_and_the_starters_do_not():
    features = generate("sea-abrupt", 3).features
    assert (features == generate("sea-abrupt", 3, starters_per_class=0).features).all()
    assert (features != generate("sea-abrupt", 4).features).any()

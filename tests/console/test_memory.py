import numpy as np
import pytest
from scipy.spatial.distance import pdist

from siameseduo.console.api.memory import flattened


def test_a_plane_keeps_its_shape_and_its_way_up():
    rng = np.random.default_rng(0)
    plane = rng.exponential([3, 1], (40, 2))
    one, other = (flattened(plane @ np.linalg.qr(rng.normal(size=(9, 2)))[0].T) for _ in "ab")
    assert np.corrcoef(pdist(one), pdist(plane))[0, 1] > 0.9999
    assert one == pytest.approx(other, abs=1e-3)


@pytest.mark.parametrize(
    "points", [[[1, 2, 3]], [[1], [2]], [[5, 5]] * 3, [[np.nan, 1e308], [1, 0]]]
)
def test_any_memory_has_a_map(points):
    places = flattened(np.array(points))
    assert places.shape == (len(points), 2)
    assert np.abs(places).max() <= 1

import numpy as np
import pytest

from siameseduo.errors import InputError
from siameseduo.settings.model import ModelSettings
from siameseduo_replay.datasets.loader import Preparation, StreamLoader


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "pump.csv"
    path.write_text("temp,flat,label\n10,5,a\n30,5,b\n20.5,5,a\n,5,b\n50,5,a\n")
    return str(path)


def test_starters_leave_the_stream_and_rows_keep_their_numbers(file):
    stream = StreamLoader(file, Preparation(starters_per_class=1)).stream(0, "adaptive")
    assert [(point[0], label) for point, label in stream.starters] == [(10, "a"), (30, "b")]
    assert (stream.ids, stream.labels) == (["3", "4", "5"], ["a", "b", "a"])
    np.testing.assert_array_equal(stream.features[:, 0], [20.5, np.nan, 50])


def test_only_the_papers_methods_get_scaled_features(file):
    stream = StreamLoader(file, Preparation(starters_per_class=1)).stream(0, "actiq")
    np.testing.assert_allclose(stream.features, [[0.2625, 0], [np.nan, 0], [1, 0]])
    assert [point[0] for point, _ in stream.starters] == [0, 0.5]
    raw = StreamLoader(file, Preparation(starters_per_class=1, scale=False)).stream(0, "actiq")
    assert raw.features[2, 0] == 50


@pytest.mark.parametrize("missing", [50, "50"])
def test_a_value_declared_missing_is_left_out_of_the_scaling(file, missing):
    data = StreamLoader(file, Preparation(starters_per_class=1))
    stream = data.stream(0, "actiq", ModelSettings(missing=[missing]))
    np.testing.assert_allclose(stream.features[:, 0], [0.525, np.nan, np.nan])


def test_a_starters_file_is_matched_by_column_name_and_class_spelling(file, tmp_path):
    (path := tmp_path / "starters.csv").write_text("FLAT,Temp,label\n5,11,A\n5,33,b\n")
    stream = StreamLoader(file, Preparation(starters=path)).stream(0, "adaptive")
    assert [(list(point), label) for point, label in stream.starters] == [
        ([11, 5], "a"),
        ([33, 5], "b"),
    ]
    assert len(stream) == 5
    path.write_text("flat,heat,label\n5,11,a\n5,33,b\n")
    with pytest.raises(InputError, match="'heat'"):
        StreamLoader(file, Preparation(starters=path)).stream(0, "adaptive")


def test_released_files_replace_a_generated_stream(tmp_path):
    (folder := tmp_path / "synthetic").mkdir()
    (folder / "sea-abrupt.csv").write_text("x1,x2,label\n0.5,0.25,1\n0.1,0.2,0\n")
    (folder / "sea-starters.csv").write_text("x1,x2,label\n0.1,0.1,0\n0.6,0.3,1\n")
    stream = StreamLoader("sea-abrupt", Preparation(data_dir=tmp_path)).stream(0, "siameseduo")
    assert stream.features.tolist() == [[0.5, 0.25], [0.1, 0.2]]
    assert (len(stream.starters), stream.drifts) == (2, (3000,))


def test_the_papers_settings_fill_only_what_was_left_unsaid():
    data = StreamLoader("sea4-drift")
    settings = data.settings(ModelSettings(method="actiq", options={"memory": 2}))
    assert (settings.options["memory"], settings.options["encoder"]) == (2, [32, 32, 32])
    assert data.settings(ModelSettings(method="adaptive")).options == {}


def test_digits_are_shuffled_by_the_seed():
    data = StreamLoader("digits")
    first, again, other = (data.stream(seed, "actiq").labels for seed in (0, 0, 1))
    assert len(first) == 1697
    assert first == again != other

from copy import copy
from math import nan

import numpy as np
import pytest
from pydantic import ValidationError
from scipy.signal import periodogram

from siameseduo import ActiveLearner
from siameseduo.checks.classifier.reader import FeatureReader, rows_of
from siameseduo.errors import InputError
from siameseduo.messages.readings import Reading
from siameseduo.settings.model import ModelSettings
from siameseduo.signals.schema import Schema
from tests.model.vibration import WINDOW, vibration

EXTREMES = ["min", "max"]


def reading(time, source="p", **fields):
    return Reading(str(time), "pumps", source, time, fields or {"v": time})


def reader(**settings):
    return FeatureReader(ModelSettings(**settings))


def spans(times, **window):
    """The first and last time in each window, for readings whose value is their time."""
    rows = reader(window={"summaries": EXTREMES, **window}).read([reading(t) for t in times])
    assert [closing.time for closing in rows.readings] == rows.matrix[:, 1].tolist()
    return [tuple(row) for row in rows.matrix.tolist()]


def summaries(values, times=None, **window):
    column = np.array(values, float)[:, None]
    _, names, matrix = rows_of(ModelSettings(window=window), ["v"], column, None, times)
    return dict(zip(names, matrix[0], strict=True))


@pytest.mark.parametrize("size", [32, 33])
def test_summaries_agree_with_numpy_and_scipy(size):
    values = np.random.default_rng(0).normal(5, 2, size)
    frequencies, power = periodogram(values, scaling="spectrum")
    bands = [power[(frequencies > low) & (frequencies <= low + 1 / 8)] for low in np.arange(4) / 8]
    assert summaries(values, size=size, bands=4) == pytest.approx(
        {
            "v:mean": values.mean(),
            "v:std": values.std(),
            "v:min": values.min(),
            "v:max": values.max(),
            "v:slope": np.polyfit(np.arange(size), values, 1)[0],
            "v:rms": np.sqrt(np.mean(values**2)),
            **{f"v:band{at}": band.sum() for at, band in enumerate(bands, 1)},
        }
    )


def test_missing_values_are_passed_over_in_summaries_and_kept_in_a_raw_window():
    found = summaries([1, nan, 5], size=3, summaries=["mean", "slope", "min", "raw"])
    expected = {"v:mean": 3, "v:slope": 2, "v:min": 1, "v:0": 1, "v:1": nan, "v:2": 5}
    assert found == pytest.approx(expected, nan_ok=True)
    assert np.isnan(list(summaries([nan, nan], size=2, bands=1).values())).all()


def test_by_time_the_slope_is_for_each_second():
    times = 1.7e9 + np.array([0, 1, 4, 10])
    assert summaries([0, 3, 12, 30], times, seconds=10)["v:slope"] == pytest.approx(3)


def test_by_count_and_by_time_with_and_without_overlap():
    assert spans(range(7), size=3) == [(0, 2), (3, 5)]
    assert spans(range(7), size=3, step=2) == [(0, 2), (2, 4), (4, 6)]
    assert spans(range(0, 22, 2), seconds=10) == [(2, 10), (12, 20)]
    assert spans(range(0, 22, 2), seconds=10, step=5) == [(2, 10), (8, 16), (12, 20)]


def test_tenths_of_a_second_fill_each_window_alike():
    found = spans([1e9 + at / 10 for at in range(200)], seconds=0.7)
    assert len(found) == 28
    assert [last - first for first, last in found] == pytest.approx([0.6] * 28, abs=1e-5)


def test_a_gap_starts_the_window_again():
    assert spans([0, 1, 50, 51, 52], size=3, max_gap=10) == [(50, 52)]
    assert spans([0, 1, 50, 51, 52], size=3) == [(0, 50)]
    assert spans([0, 4, 50, 55, 60], seconds=10) == [(55, 60)]


def test_a_late_or_repeated_reading_is_left_out():
    assert spans([5, 6, 1, 6, 7], size=3) == [(5, 7)]


def test_a_file_may_hold_recordings_that_each_start_at_nought():
    times, values = np.tile(np.arange(20.0), 2), np.arange(40.0)[:, None]
    kept, _, _ = rows_of(ModelSettings(window={"size": 10}), ["v"], values, None, times)
    assert kept == [9, 19, 37]


def test_one_time_far_ahead_does_not_stop_a_source_for_good():
    assert spans([1e8, *range(12)], size=3) == [(8, 10)]


def test_sources_do_not_mix():
    stream = [reading(time, source) for time, source in enumerate("abab")]
    rows = reader(window={"size": 2, "summaries": EXTREMES}).read(stream)
    assert rows.matrix.tolist() == [[0, 2], [1, 3]]


@pytest.mark.parametrize("window", [{"size": 5, "step": 2}, {"seconds": 9, "step": 2}])
def test_a_batch_equals_one_by_one_through_new_versions_and_a_restart(window, tmp_path):
    rng = np.random.default_rng(1)
    settings = {"window": window | {"bands": 2}, "join": 20, "include": ["a", "b"]}
    stream = [
        reading(at + rng.normal(), str(rng.integers(2)), **{str(rng.choice(["a", "b"])): at % 7})
        for at in range(120)
    ]
    whole, rows, learner = reader(**settings).read(stream), [], ActiveLearner(**settings)
    for each in stream:
        rows += learner._scoring.score([each], now=1e9).rows.matrix.tolist()
        learner.save(tmp_path / "model")
        learner = ActiveLearner.load(tmp_path / "model")
        learner._scoring.monitor.take_schema(copy(learner._scoring.reader.schema))
    assert len(rows) > 30
    np.testing.assert_array_equal(whole.matrix, rows)


def test_fields_in_separate_messages_are_joined_by_last_value_while_it_is_fresh():
    stream = [
        reading(0, a=1),
        reading(1, b=2),
        reading(2, other=9),
        reading(3, a=3),
        reading(2, a=-1),
        reading(4, b=4),
        reading(20, a=5),
    ]
    rows = reader(join=10, include=["a", "b"]).read(stream)
    np.testing.assert_array_equal(rows.matrix, [[1, 2], [3, 2], [-1, 2], [3, 4], [5, nan]])
    assert not rows.refused


def test_a_field_that_never_comes_holds_a_join_up_only_so_long():
    rows = reader(join=10, include=["a", "b"]).read([reading(at, a=at) for at in (0, 9, 10)])
    np.testing.assert_array_equal(rows.matrix, [[10, nan]])


def test_a_model_keeps_its_window_and_takes_in_a_field_as_summaries(caplog):
    first = ModelSettings(window={"size": 2, "summaries": EXTREMES})
    later = reader(window={"size": 50})
    later.schema = Schema.for_readings({"v": 1}, first).with_fields(["a"])
    assert later.schema.names == ("v:min", "v:max", "a:min", "a:max")
    rows = later.read([reading(0, v=1, a=8), reading(1, v=2, a=9)])
    assert rows.matrix.tolist() == [[1, 2, 8, 9]]
    assert "keeps the window that it began with" in caplog.text


def test_lists_of_many_features_keep_their_places_in_a_model_that_was_taught_first():
    settings = ModelSettings(window={"size": 2, "summaries": ["max"]})
    windows = FeatureReader(settings)
    windows.schema = Schema.infer(dict.fromkeys(sorted(f"x{at}:max" for at in range(12))), settings)
    rows = windows.read([Reading("r", "m", "p", at, list(range(12))) for at in (0, 1)])
    assert windows.schema.features(rows.matrix[0]) == {f"x{at}:max": at for at in range(12)}


def test_a_single_reading_cannot_teach_a_model_with_windows():
    with pytest.raises(InputError, match="needs a window's features"):
        ActiveLearner(window={"size": 4}).teach([({"v": 1}, "normal")])


@pytest.mark.parametrize(
    "settings",
    [
        {"window": {}},
        {"window": {"size": 4, "seconds": 1}},
        {"window": {"seconds": 1, "summaries": ["raw"]}},
        {"window": {"size": 4, "bands": 3}},
        {"window": {"size": 4, "step": 1.5}},
        {"join": 5},
    ],
)
def test_settings_that_cannot_work_are_refused(settings):
    with pytest.raises(ValidationError):
        ModelSettings(**settings)


def accuracy_on_vibration(**settings):
    samples, times, labels = vibration(spells=6)
    kept, names, matrix = rows_of(ModelSettings(**settings), ["accel"], samples, None, times)
    learner = ActiveLearner("adaptive", budget=0, **settings)
    chosen = np.linspace(0, len(kept) - 1, 24).astype(int)
    learner.teach([(dict(zip(names, matrix[at], strict=True)), labels[kept[at]]) for at in chosen])
    samples, times, labels = vibration(spells=10, seed=1)
    outcomes = learner.observe_many([{"accel": each} for each in samples[:, 0]], timestamps=times)
    pairs = zip((outcome.prediction.label for outcome in outcomes), labels, strict=True)
    return np.mean([predicted == label for predicted, label in pairs if predicted])


def test_a_vibration_fault_is_learned_with_windows_and_not_without():
    assert accuracy_on_vibration(window={"size": WINDOW, "summaries": ["rms"], "bands": 8}) > 0.9
    assert accuracy_on_vibration() < 0.6

"""From single values to rows, and from running totals to rates."""

from collections import Counter

import numpy as np
import pytest

from siameseduo import ActiveLearner
from siameseduo.checks.classifier.reader import FeatureReader, batches
from siameseduo.messages.readings import Reading
from siameseduo.model.scoring import Scoring
from siameseduo.settings.model import ModelSettings
from siameseduo.signals.alignment import Aligner, OpenRows
from siameseduo.signals.clock import LATE
from siameseduo.signals.totals import Total, rate

T = 1_750_000_000


def readings(*values):
    return [Reading(f"v{n}", "m", "p", T + at, {tag: v}) for n, (at, tag, v) in enumerate(values)]


def rows(values, size=1000, **settings):
    reader, made = FeatureReader(ModelSettings(**{"align": 5} | settings)), []
    for batch, is_last in batches(readings(*values), size):
        found = reader.signals(batch, is_last)
        assert not found.refused
        made += zip(found.readings, found.matrix, strict=True)
    return [(each.time - T, *reader.schema.features(row).values()) for each, row in made], reader


def scheduled(count):
    return [
        (10 * n + lag, tag, n + lag / 10) for n in range(count) for lag, tag in enumerate("abc")
    ]


@pytest.mark.parametrize("size", [1, 2, 7, 1000])
def test_a_first_row_that_is_cut_short_loses_no_signal_however_it_is_batched(size):
    values = [each for each in scheduled(5)[2:] if each[0] != 31]
    assert rows(values, size)[0] == [
        *((2, None, None, 0.2), (10, 1, 1.1, 1.2), (20, 2, 2.1, 2.2)),
        *((30, 3, None, 3.2), (40, 4, 4.1, 4.2)),
    ]


def test_values_sent_on_change_stand_until_a_bad_one_or_their_time_is_up():
    values = [(0, "a", 1), (0, "b", 2), (50, "a", 3), (70, "b", "Bad"), (80, "a", 4), (90, "b", 5)]
    found, _ = rows([*values, (500, "a", 6)], join=100)
    assert found == [
        (0, 1, 2),
        (50, 3, 2),
        (70, 3, None),
        (80, 4, None),
        (90, 4, 5),
        (500, 6, None),
    ]


def test_a_signal_s_next_value_is_never_lost_in_one_row():
    found, reader = rows([(0, "a", 1), (1, "a", 2), (1, "b", 0), (1, "b", 0), (2, "a", 3)])
    assert found == [(0, 1, None), (1, 2, 0), (2, 3, None)]
    assert reader.counts == {"repeated": 1}


@pytest.mark.parametrize("stray", [-500, 10**9])
def test_a_value_from_a_wrong_clock_costs_at_most_one_row(stray):
    values = scheduled(9)
    values.insert(13, (stray, "a", 99))
    scoring = Scoring(ModelSettings(align=5, silent_after=10**6, detect=False), {}.get)
    scored = scoring.score(readings(*values), T + 90)
    rows = zip(scored.rows.matrix.tolist(), scored.timings, strict=True)
    taken = [row for row, timing in rows if timing < LATE]
    assert [n for n in range(9) if [n, n + 0.1, n + 0.2] not in taken] in ([], [4])
    assert 99 not in np.array(taken)


def test_a_row_that_lacks_a_signal_closes_once_no_more_is_coming():
    scoring = Scoring(ModelSettings(align=5, include=["a", "b"], detect=False), {}.get)
    assert not scoring.score(readings((0, "a", 1)), now=100).labels
    assert not scoring.gatherer.close_overdue("m", 104)
    [row] = scoring.gatherer.close_overdue("m", 105)
    assert (row.id, row.time, row.features) == ("v0", T, {"a": 1})
    assert not scoring.gatherer.close_overdue("m", 200)
    assert scoring.score(readings((10, "a", 2), (11, "b", 3)), 201).rows.matrix.tolist() == [[2, 3]]


def test_a_saved_learner_goes_on_in_the_middle_of_a_row(tmp_path):
    def outcomes(learner, values):
        made = (learner.observe({tag: value}, f"{at}", "p", T + at) for at, tag, value in values)
        return [(each.scored, each.prediction.id) for each in made]

    settings, values = {"align": 5, "counters": ["b"], "join": 60}, scheduled(8)
    whole, first = outcomes(ActiveLearner(**settings), values), ActiveLearner(**settings)
    assert whole[-3:] == [(False, "70"), (False, "71"), (True, "70")]
    outcomes(first, values[:13])
    first.save(tmp_path / "m")
    assert outcomes(ActiveLearner.load(tmp_path / "m"), values[13:]) == whole[13:]


@pytest.mark.parametrize(
    ("totals", "rates"),
    [
        ([2**32 - 250, 2**32 - 150, 2**32 - 50, 50, 150], [10, 10, 10, 10]),
        ([99_850, 99_950, 50, 150], [10, 10, 10]),
        ([5000, 5100, 60, 160], [10, 6, 10]),
        ([5000, 5100, 0, 0, 5400, 5500], [10, 0, 0, None, 10]),  # a meter that was off
        ([5000, 5100, 3000, 3100], [10, None, 10]),  # another was fitted
        ([5000, 5100, 5100, 9100], [10, 0, 400]),
    ],
)
def test_rates_through_wraps_resets_and_glitches(totals, rates):
    total = Total(totals[0], 0)
    found = [rate(total, value, 10 * n) for n, value in enumerate(totals[1:], 1)]
    assert [None if each != each else each for each in found] == rates


def test_a_rate_is_taken_between_a_total_s_own_values_and_is_held():
    values = [
        (0, "n", 100),
        (10, "n", 200),
        (11, "x", 1),
        (18, "x", 2),
        (30, "n", 300),
        (40, "n", "?"),
    ]
    found, reader = rows(values, counters=["n"], join=60, include=["n", "x"])
    assert reader.schema.names == ("n:rate", "x")
    assert found == [(0, None, None), (10, 10, 1), (18, 10, 2), (30, 5, 2), (40, None, 2)]


def test_a_model_keeps_its_rates_without_the_setting_and_bad_totals_make_none():
    def message(total, code=0):
        return {"meter": {"Value": total, "StatusCode": code}}

    given = [message(10), message(20), message(0, 0x80000000), message(40)]
    given = [Reading("", "m", "p", T + n, each) for n, each in enumerate(given)]
    (first := FeatureReader(ModelSettings(counters=["meter"]))).read(given)
    found = FeatureReader(ModelSettings(), first.schema).read(given).matrix.ravel()
    assert np.array_equal(found, [np.nan, 10, np.nan, 10], equal_nan=True)


def test_rows_close_in_order_when_the_signals_become_known_in_the_middle_of_one():
    aligner, rows = Aligner(30, None, Counter()), OpenRows()
    for time in (0, 60, 120):
        for name in ("flow", "temp"):
            if (time, name) == (60, "temp"):
                aligner.signals = frozenset(["flow", "temp"])
            aligner.add(rows, Reading("", "default", "pump", time, {}), {name: 1})
    assert [row.time for row in aligner.made] == [0, 60, 120]

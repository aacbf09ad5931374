import numpy as np
import pytest

from siameseduo.messages.records import Reading, Record
from siameseduo.model.entries.report import Report, Span, thin


def test_thinning_keeps_a_lone_novel_reading_without_biasing_the_sample():
    novel, rng = np.arange(200) == 77, np.random.default_rng(0)
    draws = [thin(novel, 20, rng) for _ in range(500)]
    assert all(drawn.sum() == 20 and drawn[77] != rescued[77] for drawn, rescued in draws)
    assert np.mean([drawn[77] for drawn, _ in draws]) == pytest.approx(0.1, abs=0.04)


def test_a_flood_of_novel_readings_is_thinned_too():
    drawn, rescued = thin(np.ones(1000, bool), 20, np.random.default_rng(0))
    assert (drawn | rescued).sum() == 25


def test_mixed_partitions_each_have_one_span_until_they_are_read_again():
    def readings(*places):
        records = [Record("plant", *place, 100 + place[1], None, None) for place in places]
        return [Reading("", "default", "", 0, {}, record) for record in records]

    report = Report(None)
    first = report.extend_spans(readings((0, 5), (1, 9), (0, 6), (1, 9), (0, 8)))
    again = report.extend_spans(readings((1, 10), (0, 6)))
    assert (first, again) == (
        {("plant", 0): 0, ("plant", 1): 1},
        {("plant", 0): 2, ("plant", 1): 1},
    )
    assert report.spans == [
        Span("plant:0", 5, 8, 108, 3, 1),
        Span("plant:1", 9, 10, 110, 3, 2),
        Span("plant:0", 6, 6, 106, 1, 1),
    ]

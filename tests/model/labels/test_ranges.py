from collections import Counter

import numpy as np
import pytest

from siameseduo.checks.classifier.sampling import sample_of
from siameseduo.errors import InputError
from siameseduo.messages.labels import timed_messages
from siameseduo.messages.readings import Reading
from siameseduo.settings.model import ModelSettings
from siameseduo.times import format_time
from tests.model.labels.owner import Owner, T, labelled


def test_a_range_is_corrected_moved_and_withdrawn_with_its_examples():
    owner = Owner(max_closed_queries=1)
    owner.range(0, 2, "ok", id="WO-1")
    owner.restart()
    owner.range(0, 2, "leak", id="WO-1", readings=[])
    assert owner.memory() == labelled("leak", 0, 1, 2)
    owner.range(5, 6, "leak", id="WO-1")
    assert owner.memory() == labelled("leak", 5, 6)
    owner.range(5, 6, None, id="WO-1")
    assert owner.memory() == []
    assert not any(example.label for example in owner.kept.values())


def test_a_range_keeps_the_sample_that_covers_more_of_it():
    owner, part = Owner(), timed_messages([(T + 2, {"x": 2})])
    owner.range(0, 2, "ok", readings=part)
    owner.range(0, 2, "ok")
    owner.range(0, 2, "leak", readings=part)
    assert owner.memory() == labelled("leak", 0, 1, 2)


def test_the_last_range_holds_an_overlap_until_it_is_withdrawn():
    owner = Owner()
    owner.range(0, 4, "ok")
    owner.range(2, 3, "leak")
    owner.range(2, 3, "ok", source="other")
    others = labelled("ok", 2, 3)
    assert owner.memory() == sorted(labelled("ok", 0, 1, 4) + labelled("leak", 2, 3) + others)
    owner.range(2, 3, None)
    assert owner.memory() == sorted(labelled("ok", 0, 1, 2, 3, 4) + others)


def test_who_gave_a_range_and_when_is_kept_and_decides_nothing():
    owner = Owner()
    owner.range(0, 0, "ok")
    assert owner.range(0, 0, "leak", labelled_by="day shift", labelled_at=format_time(T)) is None
    [kept] = owner.kept.values()
    assert (kept.label, kept.labelled_by, kept.labelled_at) == ("leak", "day shift", T)


@pytest.mark.parametrize(
    ("range_", "cause"),
    [
        ({"first": 0, "last": 1, "label": "leak", "at": T}, "a later label"),
        ({"first": 5, "last": 6, "label": None}, "no range"),
        ({"first": 5, "last": 6, "label": "leek"}, "not declared"),
        ({"first": 5, "last": 6, "label": "ok", "readings": []}, "too few"),
        ({"first": 5, "last": 6, "label": "ok", "to": format_time(T + 5)}, "within it"),
        ({"first": 5, "last": 300, "label": "ok"}, "at most 240"),
    ],
)
def test_a_refused_range_changes_nothing(range_, cause):
    owner = Owner(classes=["ok", "leak"])
    owner.range(0, 1, "ok")
    assert cause in owner.range(**range_)
    assert (owner.memory(), len(owner.model.ranges.items)) == (labelled("ok", 0, 1), 1)


def test_a_time_without_a_zone_is_refused():
    with pytest.raises(InputError, match="no time zone"):
        Owner().range(0, 1, "ok", to="2024-01-01T10:00:00")


def test_a_faults_first_examples_are_pinned_and_a_mistake_does_not_use_the_pins_up():
    owner = Owner(pin_first=2)
    owner.range(0, 2, "leak")
    owner.range(0, 2, "ok")
    owner.restart()
    owner.range(10, 12, "leak")
    owner.range(20, 20, "ok", pinned=True)
    owner.range(30, 30, "rub", pinned=False)
    assert owner.memory(pinned=True) == [(10, "leak"), (11, "leak"), (20, "ok")]


def test_a_fault_seen_once_outlasts_a_flood_of_its_own_class():
    owner = Owner(pin_first=2, options={"memory": 32})
    owner.range(0, 1, "leak")
    for first in range(100, 400, 100):
        owner.model.totals.readings += 100
        owner.range(first, first + 40, "leak")
    assert owner.memory()[:2] == labelled("leak", 0, 1)
    assert len(owner.memory()) <= 34


def sample(values, **settings):
    readings = (Reading("", "m", "p", float(s), {"x": x}) for s, x in enumerate(values))
    return sample_of(readings, ModelSettings(**settings), None, 10, len(values) - 11)


def test_a_long_range_gives_a_bounded_sample_of_each_state_but_not_of_its_ends():
    states = np.repeat([9, 0, 5, 0, 9], [1000, 5000, 300, 5000, 1000])
    values = states + np.random.default_rng(0).normal(0, 0.1, len(states))
    chosen = sample(values.tolist())
    assert 12 < len(chosen) <= 24
    assert Counter(round(features["x"]) for _, features in chosen).keys() == {0, 5}


def test_no_window_reaches_outside_the_range():
    window = {"size": 5, "step": 1, "summaries": ["max"]}
    chosen = sample([9.0] * 10 + [1.0] * 20 + [9.0] * 10, window=window, range_margin=0)
    assert [features for _, features in chosen] == [{"x:max": 1}] * 16


def test_a_range_finds_a_long_one_that_began_well_before_it_after_a_restart_too():
    owner = Owner()
    owner.range(0, 20, "ok")
    owner.range(30, 31, "ok")
    owner.restart()
    owner.range(19, 30, "leak")
    assert owner.memory() == sorted(
        labelled("ok", *range(19), 31) + labelled("leak", *range(19, 31))
    )

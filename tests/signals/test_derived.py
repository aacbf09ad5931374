import numpy as np
import pytest
from pydantic import ValidationError

from siameseduo.settings.rules import RuleSettings
from siameseduo.signals.derived import Derived
from siameseduo.signals.table import SignalTable


def derive(formula, messages, size=None):
    """What is worked out at each of one source's messages, which are a time and some values."""
    table = SignalTable()
    derived = Derived(RuleSettings(derived={"it": formula}), table)
    sent = list({name for _, values in messages for name in values})
    table.add_signals(table.add("other"), ["unrelated"])
    table.add_signals(source := table.add("a"), sent + (made := derived.names_for(sent)))
    rows = np.array(
        [[row.get(name, np.nan) for name in source.names] for _, row in messages], float
    )
    times, size = np.array([time for time, _ in messages], float), size or len(rows)
    for at in range(0, len(rows), size):
        part = rows[at : at + size]
        starts = np.arange(len(part) + 1) * part.shape[1]
        derived.fill(np.full(len(part), source.slot), times[at : at + size], starts, part.ravel())
    pairs = (zip(source.names, row, strict=True) for row in rows.tolist())
    return [{name: v for name, v in row if name in made and v == v} for row in pairs]


@pytest.mark.parametrize(
    ("formula", "result"),
    [
        ("100 * (1 - a / b.c)", 75),
        ("max(a, 1e1) - min(a, b.c, 1) + abs(-a) ** 2 % 3", 10),
        ("`Flow (l/s)` * sqrt(b.c / a)", 6),
        ("a / (b.c - 8)", None),
        ("9 ** 9 ** 9 ** a", None),
    ],
)
def test_arithmetic(formula, result):
    [found] = derive(formula, [(0, {"a": 2, "b.c": 8, "Flow (l/s)": 3})])
    assert found.get("it") == result


@pytest.mark.parametrize(
    "formula",
    [
        "",
        "1 + 1",
        "a +",
        "a > 1",
        "a[0]",
        "open(a)",
        "a.b()",
        "'x' * a",
        "a if a else 1",
        "sum(a + b)",
        "abs(a, b)",
        "a; a",
        "it * 2",
        "a+" * 900 + "a",
        "-" * 990 + "a",
    ],
    ids=lambda formula: formula[:20],
)
def test_all_but_arithmetic_is_refused(formula):
    with pytest.raises(ValidationError, match="it: "):
        RuleSettings(derived={"it": formula})


def test_series_pair_up_by_their_labels():
    values = {"free{at=/,fs=ext4}": 1, "free{at=/a,b,fs=xfs}": 2, "free{at=/run,fs=tmpfs}": 3}
    values |= {"size{at=/,fs=ext4}": 4, "size{at=/a,b,fs=xfs}": 4, "size{at=/run,fs=tmpfs}": 4}
    values |= {"free{at=/lone,fs=xfs}": 1, "scale": 100}
    assert derive('scale * free{fs!="tmp*"} / size', [(0, values)]) == [
        {"it{at=/,fs=ext4}": 25, "it{at=/a,b,fs=xfs}": 50}
    ]


def test_a_label_that_is_picked_is_left_out_of_the_pairing():
    values = {"cpu{mode=idle,n=0}": 6, "cpu{mode=user,n=0}": 3, "cpu{mode=idle,n=1}": 2}
    assert derive("cpu{mode=user} / cpu{mode=idle}", [(0, values)]) == [{"it{n=0}": 0.5}]
    assert derive("avg(cpu{mode=idle})", [(0, values)]) == [{"it": 4}]


@pytest.mark.parametrize("formula", ["bad_total / all_total", "rate(bad_total) / rate(all_total)"])
def test_a_ratio_of_totals_is_of_their_rates_and_lasts_through_a_restart(formula):
    pairs = [(10, 9000), (20, 9100), (45, 9200), (5, 100), (5, 100)]
    messages = [(60 * n, {"bad_total": a, "all_total": b}) for n, (a, b) in enumerate(pairs)]
    found = [each.get("it") for each in derive(formula, messages)]
    assert found == pytest.approx([None, 0.1, 0.25, 0.05, None])


def test_a_sum_of_series_that_have_yet_to_appear_is_zero():
    messages = [(60 * n, {"calls_total{code=200}": 100 * n}) for n in range(2)]
    assert derive("sum(calls_total{code=5*}) / sum(calls_total)", messages)[1] == {"it": 0}


@pytest.mark.parametrize("size", [1, 4, None])
@pytest.mark.parametrize("apart", [0, 1, 10])
def test_operands_in_separate_messages_pair_with_those_of_their_own_round(apart, size):
    messages = [
        (60 * n + apart * at, {name: n * n}) for n in range(9) for at, name in enumerate("abc")
    ]
    found = derive("a + b - 2 * c", messages, size)[6:]  # two rounds show their pace
    assert found == [{}, {}, {"it": 0}] * 7


def test_a_value_that_is_seldom_sent_stands_and_one_that_has_stopped_does_not():
    once = [(60 * n, {"free": n} | ({} if n else {"size": 2})) for n in range(100)]
    assert derive("free / size", once)[-1] == {"it": 49.5}
    stops = [(60 * n, {"size": 2} | ({"free": n} if n < 50 else {})) for n in range(100)]
    assert derive("free / size", stops)[60:] == [{}] * 40

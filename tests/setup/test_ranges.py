from datetime import UTC, datetime

import pytest

from siameseduo.errors import InputError
from siameseduo.model.labels.ranges import StoredRange
from siameseduo.settings.model import ModelSettings
from siameseduo.setup.history import read_history
from siameseduo.setup.ranges import Teacher
from siameseduo.setup.work_orders import read_orders
from siameseduo.tables import TableOptions

HEADER = "source,from,to,label\n"
OSLO = TableOptions(timezone="Europe/Oslo")


@pytest.fixture
def orders(tmp_path):
    def orders(text, options=OSLO):
        (path := tmp_path / "orders.csv").write_text(text, "utf-8")
        return read_orders(path, options)

    return orders


def utc(*parts):
    return datetime(*parts, tzinfo=UTC).timestamp()


def test_a_work_order_keeps_its_number_its_author_and_its_zone(orders):
    [order] = orders(
        "ID;Source;Start;End;Label;Labeled By;Labelled-at;Pinned;Notes\n"
        "4711; pump-7 ;14.07.2025 14:00;15.07.2025;Air\xa0leak;day shift;17.07.2025 08:00;true;x\n"
    )
    assert order.message("m") == {
        "id": "4711",
        "model": "m",
        "source": "pump-7",
        "from": "2025-07-14T12:00:00.000000Z",
        "to": "2025-07-15T21:59:59.999000Z",
        "label": "Air leak",
        "labelled_by": "day shift",
        "labelled_at": "2025-07-17T06:00:00.000000Z",
        "pinned": True,
    }


@pytest.mark.parametrize(("cell", "pinned"), [("Yes", True), ("1.0", True), ("0.0", False)])
def test_pinned_may_be_a_word_or_a_number(orders, cell, pinned):
    [order] = orders(f"pinned,{HEADER}{cell},p,2025-01-01,2025-01-02,leak\n")
    assert order.pinned is pinned


def test_unfinished_and_repeated_rows_are_left_out_and_row_numbers_are_no_ids(orders, caplog):
    row = "p,2025-01-01 10:00Z,2025-01-01 11:00Z,leak\n"
    [order] = orders(f"id,{HEADER}1,{row}2,{row}3,p,2025-01-02 10:00Z,,leak\n")
    assert (order.id[:2], order.start) == ("p/", utc(2025, 1, 1, 10))
    assert "line 4 is left out" in caplog.text


@pytest.mark.parametrize(
    ("rows", "options", "cause"),
    [
        ("p,2025-01-01 10:00,2025-01-01 11:00,a", TableOptions(), "line 2.*--timezone"),
        ("p,2025-10-26 02:30,2025-10-26 05:00,a", OSLO, "'2025-10-26 02:30'.*ambiguous"),
        ("p,2025-03-30 01:00,2025-03-30 02:30,a", OSLO, "'2025-03-30 02:30'.*does not exist"),
        ("p,2025-01-02 10:00,2025-01-01 11:00,a", OSLO, "line 2: the range ends before"),
        (",2025-01-01 10:00,2025-01-01 11:00,a", OSLO, "line 2: it has no source"),
        ("p,2025-01-01,2025-01-02,a\np,2025-01-01,2025-01-02,b", OSLO, "line 3: line 2 has"),
        ("p,2025-01-01,2025-01-02,", OSLO, "no ranges"),
    ],
)
def test_a_faulty_work_order_is_refused_by_name(orders, rows, options, cause):
    with pytest.raises(InputError, match=cause):
        orders(f"{HEADER}{rows}\n", options)


@pytest.fixture
def plan(orders, tmp_path):
    """Pump p reads 100 in minutes 0 to 9 and 20 to 24, and otherwise 10."""

    def plan(rows, otherwise=None, stored=None, **given):
        lines = [
            f"2025-01-01 10:{minute:02}Z,p,{100.5 if minute < 10 or 20 <= minute < 25 else 10.5}"
            for minute in reversed(range(60))
        ]
        (path := tmp_path / "history.csv").write_text("\n".join(["time,source,x", *lines]))
        listed = (
            f"{s},2025-01-01 {a}Z,2025-01-01 {b}Z,{c}\n" for s, a, b, c in map(str.split, rows)
        )
        settings = ModelSettings(normal=["ok"], range_margin=0, range_examples=60, **given)
        history = read_history(path, OSLO, orders(HEADER + "".join(listed)), settings)
        teacher = Teacher("m", settings, stored or {})
        if otherwise:
            teacher.fill(history, otherwise)
        return teacher.teach(history.orders, history, expired)

    return plan


def expired(order):
    raise InputError("expired")


def values(message):
    return {reading["features"]["x"] for reading in message["readings"]}


def test_in_one_file_the_shorter_range_holds_an_overlap(plan):
    sent = plan(["p 10:20 10:24 leak", "p 10:10 10:59 ok"]).ranges
    assert [(each["label"], values(each)) for each in sent] == [("ok", {10.5}), ("leak", {100.5})]


def test_the_time_between_work_orders_can_be_given_a_class_and_spares_an_earlier_fault(plan):
    span = "p", utc(2025, 1, 1, 10, 20), utc(2025, 1, 1, 10, 24)
    stored = {"range/WO-1": StoredRange(*span, "leak", None, None, 0, 0, 1, [])}
    sent = plan(["p 10:00 10:09 leak"], otherwise="ok", stored=stored).ranges
    assert [values(each) for each in sent if each["label"] == "ok"] == [{10.5}, {10.5}]


def test_a_baseline_comes_from_healthy_readings_and_does_not_replace_an_earlier_one(plan):
    [sent] = plan(["p 10:00 10:09 leak"], baseline=5).baselines
    assert (sent["baseline"], sent["spread"]) == ({"x": 10.5}, {"x": 0})
    stored = {"baseline/p": {"epochs": [[utc(2024, 1, 1), sent]]}}
    assert plan(["p 10:00 10:09 leak"], stored=stored, baseline=5).baselines == []


def test_each_range_that_cannot_be_taught_has_its_cause(plan):
    rows = ["p 10:00 10:01 leak", "q 10:00 10:09 leak", "p 10:30 10:59 ok"]
    skipped = plan(rows, window={"size": 5}, baseline=50).skipped
    causes = {order.line: cause for order, cause in skipped.items()}
    assert "too few" in causes[2]
    assert causes[3] == "expired"
    assert "no baseline" in causes[4]

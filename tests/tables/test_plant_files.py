"""Historians' exports and work orders, however they were saved."""

import csv
import io
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from siameseduo.errors import InputError
from siameseduo.messages.outputs import KeptExample
from siameseduo.settings.model import ModelSettings
from siameseduo.setup.history import read_history
from siameseduo.setup.labelled_rows import labels_from_file
from siameseduo.setup.work_orders import read_orders
from siameseduo.tables import TableOptions, read_table
from siameseduo.tables.examples import write_examples

START, STEPS = datetime(2025, 5, 19, 6, tzinfo=UTC), 30
VALUES = {"current": 11.5, "speed": 1400.25, "torque": 70.75}
EXPECTED = np.array([[base + step % 4 for base in VALUES.values()] for step in range(STEPS)])
SAVED = {
    "plain": {},
    "semicolons": {"delimiter": ";", "comma": True},
    "tabs": {"delimiter": "\t"},
    "capitals": {"case": str.upper},
    "a title": {"title": True},
    "empty rows": {"gaps": True},
    "dotted dates": {"date": "%d.%m.%Y"},
    "month names": {"date": "%d-%b-%y", "title": True},
    "US dates": {"date": "%m/%d/%Y", "clock": "%I:%M:%S %p"},
}


def moment(step, seconds=0):
    return START + timedelta(minutes=step, seconds=seconds)


@pytest.fixture
def save(tmp_path):
    def saved(rows, name="file.csv", delimiter=",", case=str, title=False, gaps=False, **spelling):
        date, clock = spelling.get("date", "%Y-%m-%d"), spelling.get("clock", "%H:%M:%S")

        def cell(value):
            if hasattr(value, "strftime"):
                parts = [date] * hasattr(value, "day") + [clock] * hasattr(value, "hour")
                return value.strftime(" ".join(parts))
            is_comma = isinstance(value, float) and spelling.get("comma")
            return str(value).replace(".", ",") if is_comma else str(value)

        writer = csv.writer(text := io.StringIO(), delimiter=delimiter)
        writer.writerows([["Line 4 export"], []] * title + [list(map(case, rows[0]))])
        for row in rows[1:]:
            writer.writerows([list(map(cell, row))] + [[""] * len(row)] * gaps)
        (tmp_path / name).write_text(text.getvalue(), "utf-8")
        return tmp_path / name

    return saved


def lines(by_tag=False):
    every = [(s, tag, base + s % 4) for s in range(STEPS) for tag, base in VALUES.items()]
    return sorted(every, key=lambda line: line[1]) if by_tag else every


@pytest.mark.parametrize("how", SAVED)
def test_a_long_table_with_qualities_and_two_machines(save, how):
    rows = [["Machine", "Tag Name", "Logged", "Value", "Unit", "Quality"]]
    for machine, offset in (("m1", 0), ("m2", 100)):
        for step, tag, value in lines(by_tag=True):
            is_bad = (machine, step, tag) == ("m1", 7, "speed")
            at = moment(step, list(VALUES).index(tag))
            rows.append(
                [machine, tag, at, 0.0 if is_bad else value + offset, tag[:2], 8 if is_bad else 192]
            )
    table, expected = read_table(save(rows, **SAVED[how])), EXPECTED.copy()
    expected[7, 1] = np.nan
    assert (table.names, table.sources) == (list(VALUES), ["m1", "m2"] * STEPS)
    assert np.array_equal(table.features[::2], expected, equal_nan=True)
    assert np.array_equal(table.features[1::2], EXPECTED + 100)
    assert table.times[::2].tolist() == [moment(step).timestamp() for step in range(STEPS)]


def test_values_logged_on_change_are_carried_on_unless_told_not_to(save):
    changes = [(0, "valve", "open"), (0, "level", 1.5), (3, "level", 2.5), (4, "valve", "shut")]
    changes += [
        (20, "level", "Scan Off"),
        (21, "valve", "open"),
        (29, "level", 3.5),
        (50, "valve", "shut"),
    ]
    path = save([["time", "point", "value"], *([moment(at), *rest] for at, *rest in changes)])
    table = read_table(path)
    level, valve = table.features.T
    assert np.array_equal(level, [1.5, 2.5, 2.5, np.nan, np.nan, 3.5, 3.5], equal_nan=True)
    assert (valve == valve[0]).tolist() == [True, True, False, False, True, True, False]
    assert table.states == ["valve"]
    assert np.isnan(read_table(path, TableOptions(join=0)).features).sum() == 7


def test_influxdb_s_blocks_measurements_and_tags(tmp_path):
    text = ""
    for number, (measurement, host) in enumerate(
        [("cpu", "a"), ("mem", "a"), ("cpu", "b"), ("mem", "b")]
    ):
        text += "#datatype,string,long,dateTime:RFC3339,double,string,string,string,string\n"
        text += ",result,table,_time,_value,_field,_measurement,dc,host\n"
        for step in range(3):
            at = moment(step).isoformat()
            text += f",,{number},{at},{number}.{step},used,{measurement},x,{host}\n"
    (tmp_path / "q.csv").write_text(text)
    table = read_table(tmp_path / "q.csv")
    assert (table.names, table.sources[:2]) == (["cpu.used", "mem.used"], ["x/a", "x/b"])
    assert table.features[-2:].tolist() == [[0.2, 1.2], [2.2, 3.2]]


def test_what_is_in_doubt_in_a_long_table_names_a_flag_that_works(save):
    def rows(*header):
        return [["Zeit", *header], *([moment(s), tag, v, int(s == 3)] for s, tag, v in lines())]

    with pytest.raises(InputError, match="--good-quality"):
        read_table(path := save(rows("tag", "value", "quality")))
    assert (
        np.isnan(read_table(path, TableOptions(good_quality=["0"])).features).sum(1).argmax() == 3
    )
    path = save([row[:3] for row in rows("Messstelle", "Messwert")])
    assert any("give --tag-column and --value-column" in note for note in read_table(path).notes)
    assert np.array_equal(
        read_table(path, TableOptions(tag_column="messstelle")).features, EXPECTED
    )
    two = [[moment(s), tag, v + n, f"L{n}"] for s, tag, v in lines() for n in (0, 1)]
    with pytest.raises(InputError, match="if 'Linie' names the source, give --source-column"):
        read_table(path := save([["time", "tag", "value", "Linie"], *two]))
    assert read_table(path, TableOptions(source_column="linie")).sources[:2] == ["L0", "L1"]


@pytest.mark.parametrize("how", SAVED)
def test_a_history_with_words_units_flags_and_a_state(save, how):
    rows = [["Date", "Time", "fan", "head", "head_quality", "disk", "lag"]]
    for step in range(STEPS):
        head = {0: "Comm Fail", 1: "NO DATA"}.get(step, 4.5 + step % 3)
        disk = f"{900 + step} MB" if step % 2 else f"{step + 2} GB"
        about = [moment(step).date(), moment(step).time(), ("off", "low", "high")[step // 10]]
        rows.append([*about, head, "Bad" if step == 2 else "Good", disk, f"{step % 5 + 1}ms"])
    table = read_table(save(rows, **SAVED[how]), TableOptions(label_column="none"))
    assert [name.lower() for name in table.names] == ["fan", "head", "disk", "lag"]
    assert np.array_equal(
        table.features[1:4, 1:],
        [[np.nan, 901e6, 0.002], [np.nan, 4e9, 0.003], [4.5, 903e6, 0.004]],
        equal_nan=True,
    )
    assert len(set(table.features[:, 0])) == 3 and table.times[1] == moment(1).timestamp()
    assert any("is missing 3 times: 'Comm Fail' (1), 'NO DATA' (1)" in note for note in table.notes)


def test_units_that_differ_are_refused(save):
    cells = [f"{20 + n} °C" for n in range(12)] + ["70 °F"]
    with pytest.raises(InputError, match="line 14: '70 °F' in column 't'"):
        read_table(save([["t", "b"], *([cell, 1.5] for cell in cells)]))


def test_a_total_of_bytes_is_no_time(save):
    rows = [[moment(n), 1_700_000_000 + 7000 * n * n, 0.5 + n % 3] for n in range(STEPS)]
    table = read_table(save([["time", "written", "load"], *rows]))
    assert table.names == ["written", "load"]


def test_spellings_of_a_class(save):
    wide = "".join(chr(ord(letter) + 0xFEE0) for letter in "Worn")
    table = read_table(save([["x", "label"], [1.5, "worn"], [2.5, wide], [3.5, "worn!"]]))
    assert table.labels == ["worn", "worn", "worn!"]
    assert "'worn!' and 'worn' are two classes" in table.notes[0]


@pytest.mark.parametrize("how", SAVED)
def test_work_orders_from_a_planning_system(save, how, caplog):
    history = [
        ["time", "source", "current"],
        *([moment(n), "880412", 1.5 + n] for n in range(STEPS)),
    ]
    begin, end, asset = moment(5), moment(9), "000000000000880412"
    rows = [["Order", "Equipment", "Start date", "End date", "Start time", "End time", "Cause"]]
    rows.append([41, asset, begin.date(), end.date(), begin.time(), end.time(), "belt"])
    rows += [
        [n, asset, end.date(), none, end.time(), "00:00:00", "seal"]
        for n, none in ((42, "00.00.0000"), (47, ""))
    ]
    path, options = save(rows, "orders.csv", **SAVED[how]), TableOptions(timezone="UTC")
    with pytest.raises(InputError, match="--label-column"):
        read_orders(path, options)
    orders = read_orders(path, TableOptions(timezone="UTC", label_column="cause"))
    assert caplog.text.count("no end yet") == 2
    [order] = read_history(save(history, **SAVED[how]), options, orders, ModelSettings()).orders
    assert (order.source, order.start, order.end) == ("880412", begin.timestamp(), end.timestamp())


def test_work_orders_with_their_own_names_and_one_date(save):
    begin, end = moment(5), moment(9)
    path = save(
        [
            ["Anlage", "Tag", "Von", "Bis", "label"],
            ["p", begin.date(), begin.time(), end.time(), "x"],
        ]
    )
    with pytest.raises(InputError, match="--ranges-source-column"):
        read_orders(path, TableOptions())
    with pytest.raises(InputError, match="--ranges-from-column and --ranges-to-column"):
        read_orders(path, TableOptions(ranges_source_column="anlage"))
    named = {"ranges_from_columns": ["von"], "ranges_to_columns": ["tag", "bis"], "timezone": "UTC"}
    [order] = read_orders(path, TableOptions(ranges_source_column="anlage", **named))
    assert (order.start, order.end) == (begin.timestamp(), end.timestamp())


def test_exported_examples_are_taught_again_as_they_were(tmp_path):
    features = {"pinned": 1.0, "labelled_by": 2.0, "features.id": 3.0, "range": 4.0, "Label": 5.0}
    ids = [" a", "a ", "a", "' a '"]
    examples = [KeptExample(id, "m", "x", features, " p", 1e9, 2e9, "night shift") for id in ids]
    write_examples(tmp_path / "e.csv", examples)
    settings = ModelSettings(include=list(features))
    labels = labels_from_file(tmp_path / "e.csv", TableOptions(), "m", settings, None)
    assert [(each["id"], each["source"], each["features"]) for each in labels] == [
        (id, " p", features) for id in ids
    ]
    assert {(each["labelled_by"], each["pinned"]) for each in labels} == {("night shift", False)}


def test_tags_in_another_case_are_one_signal_and_may_be_chosen_or_ignored(save):
    rows = [
        [tag.upper() if s == 4 else tag, 45796250000, moment(s), v, "1E+00"]
        for s, tag, v in lines()
    ]
    path = save([["VARNAME", "TIME_MS", "TIMESTRING", "VARVALUE", "VALIDITY"], *rows])
    assert np.array_equal(read_table(path).features, EXPECTED)
    assert read_table(path, TableOptions(ignore_columns=["Speed"])).names == ["current", "torque"]
    assert read_table(path, TableOptions(feature_columns=["t*"])).names == ["torque"]
    with pytest.raises(InputError, match="there is no column 'sped'"):
        read_table(path, TableOptions(ignore_columns=["sped"]))

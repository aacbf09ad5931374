from math import nan

import numpy as np
import pandas as pd
import pytest

from siameseduo.errors import InputError
from siameseduo.tables import TableOptions, parse_times, read_cells

MOMENT = 1_710_857_100  # 2024-03-19T14:05:00Z


def times(*cells, require_zone=False, **options):
    column = pd.Series(cells, range(2, len(cells) + 2), "str", "from")
    return parse_times(column, TableOptions(**options), require_zone=require_zone).tolist()


@pytest.mark.parametrize(
    ("cell", "options"),
    [
        ("2024-03-19T14:05:00Z", {"timezone": "Asia/Tokyo"}),
        ("2024-03-19 15:35:00.000+01:30", {}),
        ("2024-03-19 14:05 UTC", {}),
        ("20240319T140500Z", {}),
        ("2024/03/19 15:05", {"timezone": "Europe/Oslo"}),
        ("19.03.24 10:05", {"timezone": "-04:00"}),
        ("19/03/2024 14.05.00", {}),
        ("3/19/2024 2:05 PM", {}),
        ("19 Mar 2024 14:05", {}),
        ("March 19, 2024 14:05", {}),
        ("1710857100000", {}),
        ("1.7108571e9", {"time_format": "s"}),
        ("45370,586805556", {"time_format": "excel"}),
        ("14h05 on 19-03-24", {"time_format": "%Hh%M on %d-%m-%y"}),
    ],
)
def test_ways_to_write_a_time(cell, options):
    assert times(cell, **options) == [MOMENT]


def test_one_date_settles_the_order_of_all():
    assert times("03/04/2024", "03/19/2024") == times("2024-03-04", "2024-03-19")
    assert times("03/04/2024", time_format="day-first") == times("2024-04-03")


def test_an_empty_cell_has_no_time():
    np.testing.assert_array_equal(times(None, "2024-03-19T14:05Z"), [nan, MOMENT])


@pytest.mark.parametrize(
    ("cell", "options", "words"),
    [
        ("2024-10-27 02:30", {"timezone": "Europe/Oslo"}, "is ambiguous in Europe/Oslo"),
        ("2024-03-31 02:30", {"timezone": "Europe/Oslo"}, "does not exist in Europe/Oslo"),
        ("2024-03-19 14:05", {"require_zone": True}, "has no time zone; give --timezone"),
        ("2024-02-30 14:05", {}, "is not a time"),
        ("2024-03-19 25:00", {}, "is not a time"),
        ("Tuesday", {}, "is not a time"),
    ],
)
def test_a_refusal_names_the_line_and_the_value(cell, options, words):
    with pytest.raises(InputError, match=f"line 3: '{cell}' in column 'from' {words}"):
        times("2024-03-19T14:05Z", cell, **options)


def test_work_orders_as_cells(tmp_path):
    path = tmp_path / "orders.csv"
    path.write_text(
        "Orders\n\nSource;From;Label\n007;19.03.2024 15:05;leak\n008;20.03.2024 1:00;\n"
    )
    cells = read_cells(path)
    assert cells["source"].to_dict() == {4: "007", 5: "008"}
    assert cells["label"].isna().tolist() == [False, True]
    oslo = TableOptions(timezone="Europe/Oslo")
    assert parse_times(cells["from"], oslo, require_zone=True)[0] == MOMENT

import csv
from math import nan

import numpy as np

from siameseduo.tables import read_table, write_csv

NAMES = ["=1+1", "+SUM(A1)", "-2+3", "@cmd", "'=quoted", "it's", "'plain", "NA", 'a,"b"\nc', "-1"]


def test_text_that_looks_like_a_formula_stays_text_and_reads_back(tmp_path):
    path = tmp_path / "examples.csv"
    header = [
        "id",
        "source",
        "timestamp",
        "labelled_at",
        "labelled_by",
        "pinned",
        "=f",
        "g",
        "label",
    ]
    time = "2024-03-19T14:05:00.000000Z"
    rows = [
        [name, name, time, time, 7, at == 0, -0.1 * at, nan if at else 1, name]
        for at, name in enumerate(NAMES)
    ]
    write_csv(path, header, rows)

    with path.open(newline="") as file:
        cells = [cell for row in csv.reader(file) for cell in row]
    assert all(float(cell) <= 0 for cell in cells if cell.startswith(tuple("=+-@")))
    table = read_table(path)
    assert table.labels == table.sources == table.ids == NAMES
    assert table.names == ["=f", "g"]
    np.testing.assert_array_equal(table.features, [row[6:8] for row in rows])

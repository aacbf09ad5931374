import gzip
import json
from math import nan

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from siameseduo.errors import InputError
from siameseduo.tables import TableOptions, files, grid, read_table

CLEAN = """\
time,source,temp,flow,label
2024-03-19 10:00:00,p1,71.5,1200.25,normal
2024-03-19 10:00:01,p2,-3.25,980,Überlast
2024-03-19 10:00:02,p1,,1010.5,normal
"""
HEADER, *ROWS = CLEAN.splitlines()
FEATURES = [[71.5, 1200.25], [-3.25, 980], [nan, 1010.5]]
SEMICOLONS = CLEAN.replace(",", ";")
SAVED = {
    "clean": CLEAN,
    "semicolons and decimal commas": SEMICOLONS.replace(".", ","),
    "thousands points": SEMICOLONS.replace(".", ",").replace("1200", "1.200"),
    "thousands spaces": SEMICOLONS.replace("1200", "1\u00a0200"),
    "quoted thousands commas": CLEAN.replace("1200.25", '"1,200.25"'),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "a mark and Windows line ends": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "spaces around values": CLEAN.replace(",", " , "),
    "a hint for Excel": "sep=;\n" + SEMICOLONS,
    "a title": "Pump log, March\n\n" + CLEAN,
    "export details": "Exported,2024-04-01,,,\nInterval,1,,,\n,,,,\n" + CLEAN,
    "group names": ",,Sensors,Sensors,\n" + CLEAN,
    "units": "\n".join([HEADER, ",,°C,l/min,", *ROWS]),
    "dashes for units": "\n".join([HEADER, ",,-,-,", *ROWS]),
    "empty rows and columns": "\n,,,,,,\n".join(f",{line}," for line in [HEADER, *ROWS]),
    "a total": CLEAN + "Total,,68.25,3190.75,\n",
    "a code fence": f"```csv\n{CLEAN}```\n",
    "row names from R": "\n".join([HEADER, *(f'"{at}",{row}' for at, row in enumerate(ROWS))]),
    "an index from pandas": "\n".join([f",{HEADER}", *(f"{at},{r}" for at, r in enumerate(ROWS))]),
    "a spreadsheet error": CLEAN.replace(",,", ",#DIV/0!,"),
    "a typographic minus": CLEAN.replace("-3", "\u22123"),
    "brackets for a minus": CLEAN.replace("-3.25", "(3.25)"),
    "separate accents": CLEAN.replace("Ü", "U\u0308"),
    "a class in capitals": CLEAN.replace("1010.5,normal", "1010.5,NORMAL"),
    "date and time apart": CLEAN.replace("time", "Date,Time").replace("2024-03-19 ", "19/3/2024,"),
}


@pytest.fixture
def read(tmp_path):
    def read(content, name="file.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, TableOptions(**options))

    return read


def check_is_the_clean_table(table):
    assert table.names == ["temp", "flow"]
    np.testing.assert_array_equal(table.features, FEATURES)
    assert table.labels == ["normal", "Überlast", "normal"]
    assert table.sources == ["p1", "p2", "p1"]
    assert table.times.tolist() == [1710842400, 1710842401, 1710842402]


@pytest.mark.parametrize("way", SAVED)
def test_text_as_people_save_it(read, way):
    check_is_the_clean_table(read(SAVED[way]))


def test_gzip_and_another_encoding(read):
    check_is_the_clean_table(read(gzip.compress(CLEAN.encode()), "FILE.CSV.GZ"))
    check_is_the_clean_table(read(CLEAN.encode("utf-16"), encoding="utf-16"))


@pytest.mark.parametrize("suffix", ["parquet", "xlsx", "jsonl", "json"])
def test_what_pandas_writes(tmp_path, suffix):
    (tmp_path / "clean.csv").write_text(CLEAN, "utf-8")
    frame, path = (
        pd.read_csv(tmp_path / "clean.csv", parse_dates=["time"]),
        tmp_path / f"f.{suffix}",
    )
    if suffix == "parquet":
        frame["time"] = frame["time"].dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
        frame.set_axis([5, 9, 2]).astype({"temp": "float32", "label": "category"}).to_parquet(path)
    elif suffix == "xlsx":
        frame.to_excel(path, startrow=2, startcol=1, index=False)
    else:
        frame.to_json(path, orient="records", lines=suffix == "jsonl", date_format="iso")
    check_is_the_clean_table(read_table(path))


def test_arff_with_a_date_a_string_and_tabs(read):
    head = """% a comment
@RELATION pumps
@ATTRIBUTE time DATE "yyyy-MM-dd HH:mm:ss"
@ATTRIBUTE\tsource\tSTRING
@attribute temp real
@attribute 'flow' numeric
@attribute state {normal, Überlast}
@DATA
"""
    rows = ["'" + row.replace(",,", ",?,").replace(",", "',", 1) for row in ROWS]
    check_is_the_clean_table(read(head + "\n".join(rows), "pumps.arff"))
    with pytest.raises(InputError, match="line 9 is not valid ARFF"):
        read(head + "1,2\n", "pumps.arff")


def test_sparse_arff(read):
    head = "@relation r\n@attribute a real\n@attribute b real\n@attribute c {x,y}\n@data\n"
    table = read(head + "{1 2.5, 2 y}\n{0 1.5}\n", "f.arff")
    assert (table.features.tolist(), table.labels) == ([[0, 2.5], [1.5, 0]], ["y", "x"])


def test_arff_quotes_hold_commas_spaces_and_escapes(read):
    head = r"""@attribute 'a b' real
@attribute c {'x, y', "it's", 'a\'\u00e9'}
@data
"""
    rows = ["1, 'x, y'", '?,"it\'s"', r"{0 3, 1 'a\'\u00e9'}", "{}"]
    table = read(head + "\n".join(rows), "f.arff")
    assert (table.names, table.labels) == (["a b"], ["x, y", "it's", "a'é", "x, y"])
    np.testing.assert_array_equal(table.features[:, 0], [1, nan, 3, 0])


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("1,z", "'z' is not among the values of 'c'"),
        ("one,x", "could not convert"),
        ("1,'x", "a quote is not closed"),
        ("{2 1}", "'2 1' is not an attribute's number"),
        ("{0 1", "a sparse row should end"),
    ],
)
def test_a_bad_arff_row_is_named(read, row, cause):
    with pytest.raises(InputError, match=f"line 4 is not valid ARFF: {cause}"):
        read(f"@attribute a real\n@attribute c {{x,y}}\n@data\n{row}\n", "f.arff")


def test_json_lines_of_messages_read_as_their_features(read):
    lines = [{"id": "a", "features": {"m": {"rpm": 1}}, "label": 1.0}, {"features": {"t": nan}}]
    table = read("\n".join(map(json.dumps, [*lines, {"features": {"t": "2"}}])), "f.jsonl")
    assert (table.names, table.labels) == (["m.rpm", "t"], ["1", None, None])
    np.testing.assert_array_equal(table.features, [[1, nan], [nan, nan], [nan, 2]])


def test_a_ucr_file_has_its_labels_first(read):
    table = read("2\t0.5\tNaN\t1\n1.0\t0.25\t3\t0\n2\t1\t4\t1\n", "Days_TRAIN.tsv")
    assert (table.labels, table.names, table.named) == (["2", "1", "2"], ["x0", "x1", "x2"], False)
    np.testing.assert_array_equal(table.features[0], [0.5, nan, 1])


def test_a_ts_file_has_its_channels_end_to_end(read):
    head = "#about\n@problemName p\n@timeStamps {}\n@classLabel true Run Walk\n@data\n"
    table = read(head.format("false") + "1,2:3,?:Run\n5,6:7,8:Walk\n", "f.ts")
    assert (table.names, table.labels) == (
        ["dim_0.0", "dim_0.1", "dim_1.0", "dim_1.1"],
        ["Run", "Walk"],
    )
    np.testing.assert_array_equal(table.features, [[1, 2, 3, nan], [5, 6, 7, 8]])
    timed = read(
        head.format("true") + "(2007-01-01 00:00:00,1),(2007-01-01 00:01:00,2):Run", "f.ts"
    )
    assert timed.features.tolist() == [[1, 2]]
    with pytest.raises(InputError, match="line 7 differ in number or length"):
        read(head.format("false") + "1,2:Run\n1:Walk\n", "f.ts")


def test_columns_aligned_with_spaces(read):
    table = read("  1.5   2.5  a\n 10.5  20.5  b\n", "f.txt")
    assert (table.features.tolist(), table.labels) == ([[1.5, 2.5], [10.5, 20.5]], ["a", "b"])


def test_a_logger_s_export_has_readings_and_no_labels(read):
    table = read(
        '"Plot Title: shed"\n"#","Date Time, GMT-04:00","Temp, °C","End Of File"\n'
        "1,06/21/16 12:50:13 PM,26.256,\n2,06/22/16 12:54:46 AM,,Logged\n"
    )
    assert (table.names, table.labels, len(table.features)) == (["Temp, °C"], None, 2)
    assert table.left_out == {"#": "an id", "End Of File": "text"}
    assert table.times.tolist() == [1466527813, 1466571286]


def test_counters_and_epochs_are_known_by_their_values_unless_asked_for(read, caplog):
    text = "n,sent,temp\n" + "".join(f"{at},{1_700_000_000 + at},{at % 7}.5\n" for at in range(30))
    assert read(text).names == ["temp"]
    assert "not features: 'n' (a counter)" in caplog.text
    assert read(text).times[:2].tolist() == [1_700_000_000, 1_700_000_001]
    assert read(text, time_column="none").left_out == {"n": "a counter", "sent": "a time"}
    assert read(text, feature_columns=["*", "N"]).names == ["n", "temp"]
    assert read(text, feature_columns=["3", "n"], ignore_columns=["te*"]).names == ["n"]


def test_a_sentinel_is_pointed_out_until_it_is_declared(read):
    text = "a;b\n" + "1,5;-200\n-200,0;2\n" * 2
    assert "give --missing -200" in read(text).notes[0]
    table = read(text, missing=["-200"])
    assert not table.notes
    np.testing.assert_array_equal(table.features[:2], [[1.5, nan], [nan, 2]])


def test_a_last_column_of_classes_is_taken_for_the_labels_with_a_note(read):
    text = "temp,Occupied\n1.5,0\n2.5,1\n3.5,0\n"
    assert "--label-column" in read(text).notes[0]
    assert read(text).labels == ["0", "1", "0"]
    assert read(text, label_column="none").names == ["temp", "Occupied"]


def test_a_second_column_of_labels_is_no_feature(read):
    table = read("a;anomaly;changepoint\n1.5;0.0;0.0\n2;1.0;1.0\n", label_column="ANOMALY")
    assert (table.names, table.labels) == (["a"], ["0", "1"])


def test_rows_sorted_by_class_are_warned_of(read, caplog):
    read("a,label\n" + "1,x\n2,y\n" * 4)
    assert not caplog.text
    read("a,label\n" + "1,x\n" * 4 + "2,y\n" * 4)
    assert "sorted by class" in caplog.text


@pytest.mark.parametrize(
    ("text", "words", "options", "first"),
    [
        ('a,b\n"1,234",2\n', "--decimal", {"decimal": "."}, [1234, 2]),
        ("a;b\n1,234;2\n", "--decimal", {"decimal": ","}, [1.234, 2]),
        ("a;b\n1.234;2\n", "--decimal", {"decimal": ","}, [1234, 2]),
        ("a,class,target\n1,0,1\n", "--label-column", {"label_column": "class"}, [1]),
        ("0,2.5,1\n1,3.5,0\n", "--label-column 1, 3 or none", {"label_column": "3"}, [0, 2.5]),
        ("a,b\n1,2\n3,4\nErr,6\n", "line 4: 'Err' in column 'a'", {"missing": ["err"]}, [1, 2]),
        ("a:b\n1.5:2\n", "--separator", {"separator": ":"}, [1.5, 2]),
        ("7,8\n9,9\na,b\n1,2\n3,4\n", "line 3: 'a'", {"header_row": 3}, [1, 2]),
        ("°C,b\n1.5,2\n".encode("cp1252"), "--encoding", {"encoding": "cp1252"}, [1.5, 2]),
    ],
)
def test_what_is_in_doubt_is_refused_and_a_flag_settles_it(read, text, words, options, first):
    with pytest.raises(InputError, match=words):
        read(text)
    assert read(text, **options).features[0].tolist() == first


def test_times_in_doubt_are_a_note_unless_they_were_asked_for(read):
    text = "date,a\n01/02/2024,1.5\n"
    assert read(text).times is None
    assert "--time-format day-first or --time-format month-first" in read(text).notes[0]
    with pytest.raises(InputError, match="more than one date"):
        read(text, time_column="date")


def test_a_workbook_with_two_sheets_of_data_needs_one_named(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["A cover sheet"])
    for title, value in (("March", 1.5), ("April", 2.5)):
        sheet = book.create_sheet(title)
        sheet.append(["a", "b"])
        sheet.append([value, "0,5"])
    book.save(path := tmp_path / "f.xlsx")
    with pytest.raises(InputError, match="give --sheet one of 'March', 'April'"):
        read_table(path)
    assert read_table(path, TableOptions(sheet="april")).features.tolist() == [[2.5, 0.5]]


@pytest.mark.parametrize(
    ("content", "name", "options", "words"),
    [
        ("", "f.csv", {}, "f.csv: it is empty"),
        (HEADER, "f.csv", {}, "no rows of data"),
        (CLEAN + ROWS[0] + ",1,2\n", "f.csv", {}, "line 5 has 7 values for 5 columns"),
        (CLEAN + '"' + "\n".join(ROWS * 3), "f.csv", {}, "line 5: a quote is opened"),
        (CLEAN, "f.csv", {"label_column": "lable"}, "no column 'lable'; it has 'label'"),
        (CLEAN, "f.csv.gz", {}, "Not a gzipped file"),
        (gzip.compress(CLEAN.encode())[:-20], "f.csv.gz", {}, "ended before"),
        (CLEAN, "f.parquet", {}, "not readable Parquet"),
        (CLEAN, "f.xlsx", {}, "not a readable .xlsx"),
        (CLEAN, "f.jsonl", {}, "line 1: .* not JSON"),
    ],
)
def test_refusals(read, content, name, options, words):
    with pytest.raises(InputError, match=words):
        read(content, name, **options)


def test_limits(read, monkeypatch):
    with pytest.raises(InputError, match="the limit is 20,000"):
        read("1," * 30_000)
    with pytest.raises(InputError, match="a line is longer"):
        read("1" * (files.MAX_LINE_CHARACTERS + 1))
    monkeypatch.setattr(grid, "MAX_CELLS", 14)
    with pytest.raises(InputError, match="more than 14 cells"):
        read(CLEAN)
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 5000)
    with pytest.raises(InputError, match="holds more than"):
        read(gzip.compress(b"\n" * 6000), "f.csv.gz")


PIECES = [
    *",,,;\t\n\n\n\" .:-'#{}[]?12a",
    "1.5",
    "label",
    "time",
    "2024-03-19",
    "@data\n",
    '{"a":1}',
]


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(
    st.sampled_from(["", HEADER + "\n", "@relation r\n@attribute a real\n", "@classLabel true\n"]),
    st.lists(st.sampled_from(PIECES), max_size=30),
    st.sampled_from(["csv", "csv", "tsv", "arff", "ts", "jsonl"]),
)
def test_any_text_gives_a_table_or_a_cause(tmp_path_factory, head, pieces, suffix):
    path = tmp_path_factory.getbasetemp() / f"any.{suffix}"
    path.write_text(head + "".join(pieces))
    try:
        table = read_table(path)
    except InputError as error:
        assert str(error).startswith(f"{path}: ")
    else:
        assert table.features.shape == (len(table.labels or table.features), len(table.names))

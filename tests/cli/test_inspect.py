import json

import pandas as pd
import pytest

from siameseduo.errors import InputError
from tests.cli.commands import json_of, output_of

FILE = """\
Pump log
Zeit;Pumpe;Temp;Nr;Zustand
01.03.2024 10:00:00;p1;71,5;1;ok
01.03.2024 10:00:02;p1;-200;2;leak
01.03.2024 10:00:04;p2;70;3;ok
"""


@pytest.fixture
def file(tmp_path):
    (tmp_path / "log.csv").write_text(FILE)
    return tmp_path / "log.csv"


def test_a_file_with_flags(file):
    found = json_of("inspect", file, "--missing", "-200", "--source-column", "pumpe")
    assert found["ranges"] == {"Temp": {"missing": 1, "min": 70, "max": 71.5}}
    assert (found["readings"], found["features"], found["classes"]) == (3, 1, 2)
    assert (found["busiest_sources"], found["rate"]) == ({"p1": 2, "p2": 1}, 0.5)
    assert (found["from"], found["left_out"]) == ("2024-03-01T10:00:00.000000Z", {"Nr": "an id"})


def test_the_text_says_what_was_left_out_and_guessed(file):
    text = output_of("inspect", file)
    assert "left out: 2\n" in text and "'Pumpe': text" in text
    assert "note: took column 'Zustand' as the labels" in text


def test_a_model_s_window_applies(file, tmp_path):
    (config := tmp_path / "s.toml").write_text('[window]\nsize = 3\nsummaries = ["max"]')
    found = json_of("inspect", file, "--config", config)
    assert (found["rows"], found["ranges"]["Temp:max"]["max"]) == (1, 71.5)


def test_a_file_that_is_not_there():
    with pytest.raises(InputError, match=r"nowhere\.csv: No such file"):
        output_of("inspect", "nowhere.csv")


def test_the_settings_say_how_a_file_is_read(tmp_path):
    rows = [{"rig": f"r{n % 2}", "at": 1_750_000_000 + n, "gear": n % 3} for n in range(9)]
    (messages := tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (config := tmp_path / "s.toml").write_text('states = ["gear"]\n[input]\nsource = "rig"')
    found = json_of("inspect", messages, "--config", config)["models"]["default"]
    assert (found["sources"], found["ranges"]["gear"]["words"]) == (2, ["0", "1", "2"])
    pd.DataFrame(rows).to_csv(table := tmp_path / "a.csv", index=False)
    assert json_of("inspect", table, "--config", config)["sources"] == 2


def test_a_history_s_last_column_of_hosts_is_no_class_and_two_spellings_are_pointed_out(tmp_path):
    lines = [f"{1_750_000_000 + n},{n % 7}.5,{('db', 'web', 'DB')[n % 3]}" for n in range(30)]
    (file := tmp_path / "a.csv").write_text("\n".join(["time,load,host", *lines]))
    assert json_of("inspect", file)["classes"] == 0
    unsure = json_of("init", file, "--output", tmp_path / "s.toml")["unsure"]
    assert "'db' and 'DB' are watched as separate sources" in unsure

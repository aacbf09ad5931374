import json
import os
import shlex
import subprocess
import sys
import tomllib

import pytest

from siameseduo.errors import InputError
from siameseduo.settings import load_settings
from siameseduo.times import format_time
from tests.cli.commands import json_of

T = 1_750_000_000


@pytest.fixture
def init(tmp_path):
    def run(messages, *flags):
        (sample := tmp_path / "plant.jsonl").write_text("\n".join(map(json.dumps, messages)))
        said = json_of("init", sample, "--output", tmp_path / "out.toml", "--overwrite", *flags)
        assert load_settings(tmp_path / "out.toml").detect
        assert not said["sample"]["refusals"]
        [model] = said["sample"]["models"].values()
        return said["chosen"], " ".join(said["unsure"]), model

    return run


def test_a_meter_with_a_channel_for_an_id_a_state_and_two_totals(init):
    messages = [
        {"id": channel, "at": format_time(T + 60 * n)[:19], "fw": "1.2", "seq": n}
        | {"pump": ("run", "rest")[n // 9 % 2], "watts": 90 + n % 7, "room": "hall"}
        | {"aenergy": {"total": 5.5 + n // 4}, "strokes": (40 * n) % 1900}
        for n in range(60)
        for channel in (0, 1)
    ]
    chosen, unsure, model = init(messages)
    assert (chosen["source"], chosen["id"], chosen["time"]) == ("id", "@offset", "at")
    assert (chosen["counters"], chosen["states"]) == (["aenergy.total", "strokes"], ["pump"])
    assert list(model["ranges"]) == ["aenergy.total:rate", "pump", "strokes:rate", "watts"]
    assert model["ranges"]["strokes:rate"]["min"] > 0
    assert "--timezone" in unsure and "'strokes' only rose" in unsure
    assert "--timezone" not in init(messages, "--timezone", "Europe/Oslo")[1]


def test_a_gateway_s_batches_of_changes(init):
    def entry(tag, at):
        return {"id": tag, "v": at % 11, "q": at != 35, "t": 1000 * (T + at)}

    moments = [0, 3, 4, 20, 35, 36, 90, 97, 130, 200, 201, 260]
    messages = [
        {
            "timestamp": 1000 * (T + at) + 700,
            "values": [entry(tag, at) for tag in ("a.x", "a.y")[: 1 + (n % 3 == 0)]],
        }
        for n, at in enumerate(moments)
    ]
    chosen, unsure, model = init(messages, "--time-column", "t")
    wanted = {"readings": "values", "prefix": "id", "features": "v", "quality": "q", "time": "t"}
    assert wanted.items() <= chosen.items() and "only on change" in unsure
    assert (model["rows"], [each["missing"] for each in model["ranges"].values()]) == (12, [1, 0])


def test_debezium_s_envelope(init):
    about = {"op": "c", "before": None, "source": {"db": "plant", "lsn": 7}}
    messages = [
        about | {"ts_ms": 1000 * (T + n), "after": {"asset": "p", "flow": n % 5}} for n in range(9)
    ]
    chosen, _, model = init(messages)
    assert (chosen["features"], chosen["source"], list(model["ranges"])) == (
        "after",
        "after.asset",
        ["flow"],
    )


def test_where_two_readings_are_possible_a_flag_settles_it(init):
    messages = [
        {"time": T + 10 * n, "name": name, "value": 1.5 + n % 3, "quality": int(n == 4)}
        for n in range(9)
        for name in "ab"
    ]
    with pytest.raises(InputError, match="--good-quality VALUE"):
        init(messages)
    _, unsure, model = init(messages, "--good-quality", "0")
    assert [each["missing"] for each in model["ranges"].values()] == [1, 1]
    assert "give --source-column name" in unsure
    _, _, model = init(messages, "--good-quality", "0", "--source-column", "name")
    assert (model["sources"], model["ranges"]) == (
        2,
        {"value": {"missing": 2, "min": 1.5, "max": 3.5}},
    )
    with pytest.raises(InputError, match="no message has the field 'nmae'"):
        init(messages, "--source-column", "nmae")


def test_the_user_s_own_settings_stand_and_names_stay_text(init, tmp_path):
    (own := tmp_path / "own.toml").write_text(
        '# ours\nbudget = 0.5\n[input]\nsource = "=x"\n[console]\npath = "/a"\n'
    )
    name = 'x"\nweb = "0.0.0.0:1" #'
    chosen, _, _ = init(
        [{"asset": "p", name: n % 3, f"{name}!": "t"} for n in range(9)], "--config", own
    )
    written = tomllib.loads(text := (tmp_path / "out.toml").read_text())
    assert "source" not in chosen and "# ours" in text and "web" not in written
    assert (written["budget"], written["include"], written["input"]["source"]) == (
        0.5,
        [name],
        "=x",
    )
    with pytest.raises(InputError, match="exists; give another --output"):
        json_of("init", tmp_path / "plant.jsonl", "--output", own)


def test_a_table_gives_a_command_that_reads_it_as_init_did(tmp_path):
    lines = [
        f"2025-05-{1 + n // 24:02} {n % 24}:00,m1,{('idle', 'cut')[n % 2]},{n % 5}.5,{3 * n}"
        for n in range(48)
    ]
    (table := tmp_path / "a b.csv").write_text(
        "\n".join(["Logged,Machine,phase,load,parts_total", *lines])
    )
    said = json_of("init", table, "--output", tmp_path / "s.toml")
    assert (said["chosen"]["source"], said["chosen"]["states"]) == ("Machine", ["phase"])
    assert shlex.split(said["next"][0])[:3] == ["siameseduo", "teach", str(table)]
    seen = json_of("inspect", *shlex.split(said["next"][0])[2:])
    assert (list(seen["ranges"]), seen["busiest_sources"]) == (
        ["load", "parts_total:rate", "phase"],
        {"m1": 48},
    )


@pytest.mark.parametrize(
    ("command", "code"), [(["inspect"], 0), (["init"], 0), (["inspect", "--time-column", "x"], 2)]
)
def test_a_message_about_a_file_does_not_fail_in_an_ascii_locale(tmp_path, command, code):
    (tmp_path / "a.csv").write_text(
        "time,Größe °C,Ölstand\n" + f"{format_time(T)},1.5,2.5\n" * 3, "utf-8"
    )
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    run = [sys.executable, "-m", "siameseduo", *command, "a.csv"]
    done = subprocess.run(run, cwd=tmp_path, env=ascii_only, capture_output=True, text=True)
    assert done.returncode == code and r"\xd6lstand" in done.stdout + done.stderr

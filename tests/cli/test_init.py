import json
import os
import shlex
import subprocess
import sys
import time
import tomllib

import numpy as np
import pytest

from siameseduo.errors import InputError
from siameseduo.settings import load_settings
from siameseduo.signals.fields import why_left_out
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
    with pytest.raises(InputError, match="'at' has no time zone; give --timezone"):
        init(messages)
    chosen, unsure, model = init(messages, "--timezone", "Europe/Oslo")
    assert (chosen["source"], chosen["id"], chosen["time"]) == ("id", "@offset", "at")
    assert (chosen["counters"], chosen["states"]) == (["aenergy.total", "strokes"], ["pump"])
    assert {"aenergy.total:rate", "pump", "strokes:rate", "watts"} <= set(model["ranges"])
    assert model["ranges"]["strokes:rate"]["min"] > 0
    assert "zone" not in unsure and {"include", "exclude"}.isdisjoint(chosen)


def test_times_with_no_zone_are_utc_if_kafka_s_clock_agrees(init):
    now = time.time()
    chosen, _, _ = init([{"at": format_time(now + n)[:19], "flow": n % 3} for n in range(9)])
    assert chosen["timezone"] == "UTC"


def test_what_only_rises_is_no_total_without_the_name_of_one(init):
    messages = [
        {"host": "a", "time": T + 60 * n, "lux": n * n / 7, "sda1": 5e9 + 1e6 * n, "kwh": n / 3}
        for n in range(60)
    ]
    chosen, unsure, _ = init(messages)
    assert chosen["counters"] == ["kwh"] and "lux" not in unsure and "sda1" not in unsure


def test_free_text_and_row_numbers_are_excluded_and_a_word_that_never_changed_is_not(init):
    messages = [
        {"host": "a", "time": T + 60 * n, "temp": n % 7, "n": n, "status": "ok", "log": f"job {n}x"}
        for n in range(30)
    ]
    assert init(messages)[0]["exclude"] == ["n", "log"]
    chosen, _, _ = init(messages, "--feature-column", "te*")
    assert chosen["include"] == ["te*"]
    assert init(messages, "--missing", "6")[2]["ranges"]["temp"]["max"] == 5


def scrapes(job, instance, metrics):
    return [
        {"name": name, "labels": {"job": job, "instance": instance} | labels}
        | {"value": str(value(n)), "timestamp": format_time(T + 60 * n)}
        for n in range(12)
        for name, labels, value in metrics
    ]


RUNTIME = [
    (name, {}, lambda n: 1)
    for name in (
        *("up", "go_goroutines", "go_memstats_alloc_bytes", "process_resident_memory_bytes"),
        *("scrape_duration_seconds", "promhttp_metric_handler_requests_in_flight"),
    )
]
DISK = {"mountpoint": "/", "fstype": "ext4"}
NODE = [
    ("node_filesystem_avail_bytes", DISK, lambda n: 500 - 7 * n),
    ("node_filesystem_size_bytes", DISK, lambda n: 1000),
    ("node_scrape_collector_success", {"collector": "cpu"}, lambda n: 1),
    ("node_vmstat_oom_kill", {}, lambda n: 0),
    ("node_load1", {}, lambda n: n % 4),
]
SHOP = [(name, {}, lambda n: 3 * n) for name in ("orders_total", "cart_count", "a_sum", "a_count")]


def watched(settings, model, metrics):
    own = settings.for_model(model)
    return {name for name, _, _ in metrics if why_left_out(name, 1, own) is None}


def test_a_node_exporter_gets_limits_and_its_own_metrics_are_left_out(init, tmp_path):
    chosen, _, _ = init(scrapes("node", "db:9100", NODE + RUNTIME))
    settings = load_settings(tmp_path / "out.toml")
    assert watched(settings, "default", RUNTIME) == {"up"}
    assert len(watched(settings, "default", NODE)) == 4
    assert "include" not in chosen and "conditions" not in chosen
    assert (chosen["counters"], list(settings.derived)) == (
        ["node_vmstat_oom_kill"],
        ["disk_used_percent"],
    )
    assert [rule.text() for rule in settings.rules] == [
        "disk_used_percent: above 90 for 5m",
        "disk_used_percent: above 97 for 5m",
        "up: below 1 for 5m",
        "disk_used_percent: only up",
    ]


def test_an_application_s_own_process_is_watched_beside_an_exporter_s_that_is_not(tmp_path):
    messages = scrapes("node", "db:9100", NODE * 3 + RUNTIME)
    messages += scrapes("shop", "web:80", SHOP + RUNTIME)
    (sample := tmp_path / "m.jsonl").write_text("\n".join(map(json.dumps, messages)))
    said = json_of("init", sample, "--output", tmp_path / "out.toml")
    settings = load_settings(tmp_path / "out.toml")
    assert watched(settings, "node", RUNTIME) == {"up"}
    assert watched(settings, "shop", RUNTIME) == {
        *("up", "go_goroutines", "process_resident_memory_bytes")
    }
    assert {"orders_total", "a_sum", "a_count"} < set(said["chosen"]["counters"])
    assert "cart_count" not in said["chosen"]["counters"]


def test_telegraf_s_measurements_of_itself_are_not_watched(tmp_path):
    messages = [
        {"name": name, "tags": {"host": "a"}, "fields": {"n": n % 3}, "timestamp": T + 10 * n}
        for n in range(9)
        for name in ("mem", "internal_agent")
    ]
    (sample := tmp_path / "m.jsonl").write_text("\n".join(map(json.dumps, messages)))
    json_of("init", sample, "--output", tmp_path / "out.toml")
    settings = load_settings(tmp_path / "out.toml")
    assert [settings.for_model(name).detect for name in ("mem", "internal_agent")] == [True, False]


def machine(**signals):
    noise = np.random.default_rng(0).normal(0, 0.3, (120, len(signals)))
    return [
        {"asset": "m", "time": T + 60 * n}
        | {
            name: value + error if type(value := at(n)) is float else value
            for (name, at), error in zip(signals.items(), noise[n].tolist(), strict=True)
        }
        for n in range(120)
    ]


def shifts(n):
    return (30.0, 60.0, 90.0)[n // 10 % 3]


@pytest.mark.parametrize(
    ("signals", "conditions"),
    [
        ({"running": lambda n: n // 20 % 2, "tempSetPoint": lambda n: 70}, "running tempSetPoint"),
        ({"load_pct": shifts, "mode": lambda n: ("auto", "hand")[n // 50 % 2]}, "load_pct mode"),
        ({"speed": shifts, "speed_sp": lambda n: int(shifts(n))}, "speed_sp"),
        ({"running": lambda n: 1, "alarm_on": lambda n: n // 20 % 2}, ""),
        ({"mode": lambda n: ("auto", "fault")[n // 50 % 2]}, ""),
        ({"speed": lambda n: 900.0, "load": lambda n: 20.0 + n % 7 * 10}, ""),
        ({"speed": lambda n: 900.0 - 500 * (n > 80), "heat": lambda n: 30.0 + (n > 80) * 9}, ""),
        ({"load": shifts, "cpu": shifts}, ""),
    ],
)
def test_a_condition_needs_both_the_name_and_the_behaviour_of_one(init, signals, conditions):
    chosen, _, _ = init(machine(flow=shifts, **signals))
    assert chosen.get("conditions", []) == conditions.split()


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
        [{"asset": "p", "flow": n % 3, name: "ab"[n % 2]} for n in range(9)], "--config", own
    )
    written = tomllib.loads(text := (tmp_path / "out.toml").read_text())
    assert "source" not in chosen and "# ours" in text and "web" not in written
    assert (written["budget"], written["states"], written["input"]["source"]) == (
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
    with pytest.raises(InputError, match="has no time zone; give --timezone"):
        json_of("init", table, "--output", tmp_path / "s.toml")
    said = json_of("init", table, "--output", tmp_path / "s.toml", "--timezone", "UTC")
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


def test_a_fleet_of_unlike_hosts_has_all_its_signals_watched(init):
    messages = [
        {"host": f"h{host}", "time": T + 60 * n, "status": "ok", "error_counter": 0}
        | {f"disk{host}_{k}": n % 5 + k / 7 for k in range(40)}
        for n in range(12)
        for host in range(30)
    ]
    chosen, _, model = init(messages)
    assert {"include", "exclude", "align"}.isdisjoint(chosen)
    assert (model["features"], model["left_out"]) == (30 * 40 + 2, {})
    assert model["ranges"]["status"]["words"] == ["ok"]
    assert model["ranges"]["error_counter:rate"]["max"] == 0


def test_the_only_route_so_far_stays_in_the_names_of_its_few_metrics(init):
    messages = [
        {"name": name, "labels": {"instance": host, "job": "shop", "route": "/pay"}}
        | {"value": str(n % 5), "timestamp": format_time(T + 60 * n)}
        for n in range(12)
        for host in "ab"
        for name in ("waiting", "open")
    ]
    chosen, _, model = init(messages)
    assert "exclude_labels" not in chosen and "open{route=/pay}" in model["ranges"]

"""Files and messages in the shapes that other programs export, with no flags."""

import json

import pytest

from siameseduo.messages.values import number
from siameseduo.times import format_time
from tests.cli.commands import json_of

T = 1_750_000_000


@pytest.fixture
def read(tmp_path):
    """What `inspect` makes of a file, and what a worker would under `init`'s settings."""

    def run(name, lines):
        text = "\n".join(each if isinstance(each, str) else json.dumps(each) for each in lines)
        (path := tmp_path / name).write_text(text, "utf-8")
        said = json_of("init", path, "--output", tmp_path / "out.toml", "--overwrite")
        assert not said["sample"].get("refusals")
        return [json_of("inspect", path), *said["sample"]["models"].values()]

    return run


def missing(report):
    return {name: each["missing"] for name, each in report["ranges"].items()}


def test_series_as_rows_are_signals(read):
    lines = [f"{name},{format_time(T + 60 * n)},{n % 7}.5" for name in "AB" for n in range(20)]
    for report in read("panel.csv", ["Series,Time,Value", *lines]):
        assert (report["rows"], missing(report)) == (20, {"A": 0, "B": 0})


@pytest.mark.parametrize("indent", [None, 2])
def test_a_reply_of_prometheus_gives_rows_for_each_target(read, indent):
    result = [
        {
            "metric": {"__name__": name, "instance": host, "job": "j"},
            "values": [[T + 30 * n, str(n % 5 / 2)] for n in range(15)],
        }
        for host in "ab"
        for name in ("queue", "heat")
    ]
    reply = {"status": "success", "data": {"resultType": "matrix", "result": result}}
    for report in read("reply.json", [json.dumps(reply, indent=indent)]):
        assert (report["rows"], report["sources"]) == (30, 2)
        assert missing(report) == {"heat": 0, "queue": 0}


def test_a_histogram_in_a_reply_of_prometheus_gives_its_percentiles(read):
    result = [
        {
            "metric": {"__name__": "wait_bucket", "instance": "a", "job": "j", "le": bound},
            "values": [[T + 30 * n, str(rise * n)] for n in range(15)],
        }
        for bound, rise in (("1", 1000), ("2", 2000), ("+Inf", 2000))
    ]
    reply = {"status": "success", "data": {"resultType": "matrix", "result": result}}
    _, report = read("reply.json", [reply])
    highest = {name: each["max"] for name, each in report["ranges"].items()}
    assert highest == {"wait_p50": 1, "wait_p95": 1.9, "wait_p99": 1.98}


def test_two_jobs_on_one_target_are_two_sources(read):
    lines = [
        {"name": "rtt", "labels": {"instance": "web", "job": job}}
        | {"value": str(n % 3 / 2), "timestamp": format_time(T + 30 * n + late)}
        for n in range(12)
        for job, late in (("tcp", 0), ("dns", 11))
    ]
    for report in read("probes.jsonl", lines):
        assert set(report["busiest_sources"]) == {"web/tcp", "web/dns"}


@pytest.mark.parametrize(
    ("flag", "good", "bad"),
    [
        ("Status", {"Code": 0}, {"Code": 0x80310000}),
        ("Status", {"Symbol": "Good"}, {"Symbol": "BadNoCommunication"}),
        ("Quality", "OK (0x0)", "The sensor has failed. StatusBadSensorFailure (0x808C0000)"),
        ("Quality", "The operation succeeded. StatusGood (0x0)", "Unsure (0x40000000)"),
    ],
)
def test_opc_ua_s_statuses_disown_only_the_bad_value(read, flag, good, bad):
    lines = [
        {"asset": "a", "time": T + n, "flow": {"Value": 5.5 + n % 3, flag: bad if n == 4 else good}}
        for n in range(12)
    ]
    for report in read("opc.jsonl", lines):
        assert missing(report) == {"flow.Value": 1}


@pytest.mark.parametrize(
    ("others", "powers"),
    [({"p": 9.5}, [192, 190]), ({}, [-34, -35]), ({}, [*range(170, 210, 2)])],
)
def test_reactive_power_is_no_quality(read, others, powers):
    lines = [
        {"meter": "m", "time": T + n, "v": 230.5 + n % 3, "q": powers[n % len(powers)], **others}
        for n in range(40)
    ]
    for report in read("meter.jsonl", lines):
        assert missing(report) == dict.fromkeys(["v", "q", *others], 0)


def test_a_quantity_is_the_same_under_any_prefix(read):
    cells = ["35 cm,0.9 Mvar,3m,12 ma", "350\u00a0mm,900 kVAr,180s,0.012 A"]
    lines = [f"{format_time(T + n)},{cells[n % 2]}" for n in range(12)]
    for report in read("units.csv", ["time,depth,reactive,wait,loop", *lines]):
        for name, value in {"depth": 0.35, "reactive": 9e5, "wait": 180, "loop": 0.012}.items():
            own = report["ranges"][name]
            assert (own["min"], own["max"]) == pytest.approx((value, value))
    assert [number(text) for text in ("35 cm", "12 ma", "40 dB", "7 cfm")] == pytest.approx(
        [0.35, 0.012, 40, 7]
    )


@pytest.mark.parametrize("name", ["historian.csv", "historian.jsonl"])
def test_tags_that_begin_with_their_asset_get_the_flags_that_split_them(tmp_path, name):
    rows = [
        {"Time": format_time(T + 60 * n), "Tag": f"hall/{fan}/{signal}", "Value": n % 4 + 0.5}
        for n in range(9)
        for fan in ("F1", "F2")
        for signal in ("rpm", "amps")
    ]
    table = [",".join(map(str, row)) for row in (rows[0], *(each.values() for each in rows))]
    (path := tmp_path / name).write_text(
        "\n".join(table if "csv" in name else map(json.dumps, rows))
    )
    init = "init", path, "--output", tmp_path / "out.toml", "--overwrite"
    [advice] = (each for each in json_of(*init)["unsure"] if "begins with its source" in each)
    said = json_of(*init, *advice.partition(" give ")[2].split())
    assert said["chosen"]["source"] == said["chosen"]["prefix"] == "Tag"
    [report] = said["sample"]["models"].values()
    assert set(report["busiest_sources"]) == {"hall/F1", "hall/F2"}
    assert (report["rows"], missing(report)) == (18, {"amps": 0, "rpm": 0})

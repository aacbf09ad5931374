"""What must hold of any input, for each parser. `seeds` are good inputs to start from."""

import json
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

import msgspec
import numpy as np
import orjson

from siameseduo.checks.classifier.reader import FeatureReader
from siameseduo.errors import InputError
from siameseduo.messages.readings import ReadingDecoder
from siameseduo.messages.records import Record
from siameseduo.settings import load_settings
from siameseduo.settings.input import InputSettings
from siameseduo.settings.model import ModelSettings
from siameseduo.setup.proposing.proposal import Proposal
from siameseduo.setup.proposing.samples import from_records
from siameseduo.setup.work_orders import read_orders
from siameseduo.signals.preparation import SourceValues
from siameseduo.tables import TableOptions, read_table
from siameseduo.times import format_time
from tests.messages import telemetry

T, APART = 1_750_000_000, b"\n\0\n"
LONG = {
    "format": "json",
    "prefix": "TagName",
    "features": "Value",
    "quality": "Quality",
    "time": "ts",
}
LAYOUTS = {"one_value": LONG, "auto": {"good_quality": [192]}}
LAYOUTS |= {
    name: {"format": name} for name in ("senml", "prometheus", "otlp", "otlp-json", "sparkplug")
}
MODEL = ModelSettings(align=30, join=500, counters=["*total"], states=["mode"])


def records_in(data):
    """Messages lie `APART`, each after its key and a tab."""
    pairs = (each.partition(b"\t") for each in data.split(APART))
    return [Record("t", 0, n, 1000 * T, key, value) for n, (key, _, value) in enumerate(pairs)]


def messages(name, data):
    readings, refusals = ReadingDecoder(InputSettings(**LAYOUTS[name])).decode(records_in(data))
    reader, state = FeatureReader(MODEL), SourceValues()
    prepared, refused = reader.prepare(readings, [state] * len(readings), lambda _: ())
    rows = reader.parse(prepared + reader.close("m", "p", state, force=True), refused)
    assert msgspec.msgpack.decode(msgspec.msgpack.encode(state), type=SourceValues)
    assert len(rows.matrix) == len(rows.readings) and not np.isinf(rows.matrix).any()
    assert all(cause and "\n" not in cause for _, cause in [*refusals, *rows.refused])
    for each in rows.readings:
        orjson.dumps(
            [each.id, each.model, each.source, format_time(each.time), reader.schema.names]
        )


@cache
def _folder():
    return tempfile.TemporaryDirectory()


def _saved(data, name="file.csv"):
    (path := Path(_folder().name) / name).write_bytes(data)
    return path


def table(data):
    with suppress(InputError):
        read = read_table(_saved(data))
        assert read.features.shape[1] == len(read.names) and not np.isinf(read.features).any()


def orders(data):
    with suppress(InputError):
        read = read_orders(_saved(data), TableOptions(timezone="UTC"))
        assert all(order.start <= order.end for order in read)


def init(data):
    with suppress(InputError):
        from_records(proposal := Proposal(_defaults()), records_in(data), TableOptions(), "t")
    if proposal.input.get("format") and "include" in proposal.top:
        load_settings(_saved(proposal.toml("").encode(), "settings.toml"))


_defaults = cache(load_settings)
TARGETS = {name: lambda data, name=name: messages(name, data) for name in LAYOUTS}
TARGETS |= {"table": table, "orders": orders, "init": init}


def _stream(write):
    signals = ({"heat": 1.5 + n, "run_total": 7 * n} for n in range(4))
    pairs = (pair for n, each in enumerate(signals) for pair in write("p", T + 60 * n, each))
    return APART.join((key or "").encode() + b"\t" + value for key, value in pairs)


def _nested(source, time, signals):
    about = {
        "flow": {"Value": "3 kW", "StatusCode": 0},
        "mode": "off",
        "d": {"scale": 1, "value": "Ass="},
    }
    yield source, json.dumps(about | signals | {"timestamp": time}).encode()


def seeds(name):
    writers = {"one_value": telemetry.one_value, "auto": _nested, "sparkplug": telemetry.EdgeNode()}
    writers |= {n: getattr(telemetry, n.replace("-", "_")) for n in LAYOUTS.keys() - writers.keys()}
    if name == "table":
        lines = [f"2025-05-19 06:0{n // 2},{'ab'[n % 2]},{n} MiB,192" for n in range(8)]
        wide = (
            "Date;Time;a;a_q;m\n19.05.2025;06:00;1,5;Good;off\n19.05.2025;06:01;No Data;Bad;heat\n"
        )
        return ["\n".join(["time,tag,value,quality", *lines]).encode(), wide.encode()]
    if name == "orders":
        return [
            b"Asset,Start,Start time,End,End time,label\n007,19.05.2025,6:00,19.05.2025,7:00,x\n"
        ]
    return [_stream(write) for each, write in writers.items() if name in (each, "init")]

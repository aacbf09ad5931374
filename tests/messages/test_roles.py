import pytest

from siameseduo.messages.roles import COUNTER, ID, TIME, matches, role_of

NAMES = {
    TIME: ["ts", "Time (s)", "Date Time, GMT-04:00", "meta.eventTime", "time_ms", "createdAt"],
    ID: ["ID", "device_id", "sensorId", "meta.uuid", "serial_number", "#", "index"],
    COUNTER: ["seq", "msgSeq", "frame_counter", "uptime_s", "fCnt"],
    None: [
        *("cycle_time", "humid", "grid", "NO", "NO2(GT)", "NO(GT)", "heat_index", "particle count"),
        *("PT08.S1(CO)", "id.temp", "Id_current", "温度", "x0", "ts.value"),
    ],
}


@pytest.mark.parametrize(("role", "name"), [(r, n) for r, names in NAMES.items() for n in names])
def test_what_a_name_says(role, name):
    assert role_of(name) == role


def test_patterns():
    assert matches("motor.rpm", ["motor"]) and matches("motor.rpm", ["*.rpm"])
    assert matches("temp [C] 1", ["temp [C]*"])
    assert not matches("motorcycle", ["motor"])

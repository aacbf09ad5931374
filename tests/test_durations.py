import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from siameseduo.durations import format_duration, parse_duration
from siameseduo.errors import InputError
from siameseduo.settings import load_settings
from siameseduo.times import parse_moment


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("90", 90),
        ("1e3", 1000),
        ("500ms", 0.5),
        ("1.5 h", 5400),
        ("1h 30min", 5400),
        (" 14d ", 14 * 86_400),
        ("2w", 14 * 86_400),
    ],
)
def test_a_duration_is_read_in_seconds(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize(
    "text",
    ["", "m", "5x", "1M", "-5m", "-1", "1h30", "1 5m", "1:30", "nan", "inf", "9" * 400 + "d"],
)
def test_what_could_be_misread_is_refused(text):
    with pytest.raises(InputError, match="is not a duration such as 90s"):
        parse_duration(text)


@settings(derandomize=True)
@given(st.floats(0, 1e10))
def test_a_written_duration_is_read_back_nearly_the_same(seconds):
    assert parse_duration(format_duration(seconds)) == pytest.approx(seconds, rel=0.05, abs=1e-3)


def test_settings_take_durations_from_files_and_variables(tmp_path, monkeypatch):
    file = tmp_path / "plant.toml"
    file.write_text(
        'hold = "5m"\nclear = 30\n[notify]\nwait = "1m"\n'
        '[models.pumps]\nwindow = {seconds = "1h", step = "10m"}'
    )
    monkeypatch.setenv("SIAMESEDUO_SILENT_AFTER", "1h30m")
    loaded = load_settings(file)
    pumps = loaded.for_model("pumps")
    assert (pumps.hold, pumps.clear, pumps.silent_after, loaded.notify.wait) == (300, 30, 5400, 60)
    assert (pumps.window.seconds, pumps.window.step) == (3600, 600)


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ({"hold": "soon"}, "setting hold: 'soon' is not a duration"),
        ({"silent_after": True}, "setting silent_after: give a duration"),
        ({"silent_after": "0s"}, "setting silent_after: .* greater than 0"),
        ({"window": {"size": 8, "step": "1m"}}, "step counts readings"),
    ],
)
def test_a_bad_duration_names_its_setting(setting, cause):
    with pytest.raises(InputError, match=cause):
        load_settings(**setting)


def test_a_moment_is_a_duration_only_with_a_unit():
    assert parse_moment("1h30m", "--since", 10_000, ago=True) == 4600
    assert parse_moment("1800000000", "--until", 10_000) == 1.8e9
    with pytest.raises(InputError, match="--until '90' is neither"):
        parse_moment("90", "--until", 10_000)

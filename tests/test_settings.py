import pytest

from siameseduo import InputError
from siameseduo.settings import load_settings


@pytest.fixture
def config(tmp_path):
    def write(text):
        (path := tmp_path / "settings.toml").write_text(text, "utf-8-sig")
        return path

    return write


def test_flags_beat_variables_which_beat_the_file(config, monkeypatch):
    monkeypatch.setenv("SIAMESEDUO_BUDGET", "0.2")
    monkeypatch.setenv("SIAMESEDUO_SEED", "2")
    monkeypatch.setenv("SIAMESEDUO_TOPICS__LABELS", "answers")
    path = config('budget = 0.1\nseed = 1\nname = "plant"\n[topics]\nreadings = "sensors"')
    settings = load_settings(path, seed=3, broker=None)
    assert (settings.name, settings.budget, settings.seed) == ("plant", 0.2, 3)
    topics = settings.topics
    assert (topics.readings, topics.labels) == ("sensors", "answers")
    assert topics.dead_letters == "plant.dead-letters"


def test_a_models_own_settings_beat_the_shared_ones(config):
    settings = load_settings(config("budget = 0.1\nseed = 7\n[models.pumps]\nbudget = 0.5"))
    assert (settings.for_model("pumps").budget, settings.for_model("pumps").seed) == (0.5, 7)
    assert settings.for_model("fans").budget == 0.1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("budget = ", "cannot read settings"),
        ("bugdet = 1", "bugdet: no such setting"),
        ("[models.pumps]\nbudget = 7", "models.pumps.budget"),
        ('[topics]\nlabels = "siameseduo.readings"', "a name of its own"),
        ('name = "a b"', "name"),
    ],
)
def test_mistakes_are_named(config, text, cause):
    with pytest.raises(InputError, match=cause):
        load_settings(config(text))

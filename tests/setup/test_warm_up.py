import pytest

from siameseduo.events.mutes import Mute, Mutes
from siameseduo.settings.model import ModelSettings
from siameseduo.setup.history import read_history
from siameseduo.setup.warm_up import WarmUp
from siameseduo.storage.packing import pack
from siameseduo.tables import TableOptions
from siameseduo.times import DAY, format_time

T = 1_750_000_000


@pytest.fixture
def warmed(tmp_path):
    """What is learned of each fan from three days, in which the second half has one more mode."""

    def run(mutes=None):
        lines = [
            f"{format_time(T + 900 * n)},{fan},{n % 7}.5,{'ON' if n % 9 else 'OFF'},"
            + ("Auto", "Hand", "Purge")[n % (2 if n < 150 else 3)]
            for n in range(288)
            for fan in ("f1", "f2")
        ]
        (path := tmp_path / "past.csv").write_text(
            "\n".join(["time,asset,amps,power,Mode", *lines])
        )
        settings = ModelSettings(states=["mode"])
        history = read_history(path, TableOptions(), [], settings)
        (warming := WarmUp(settings, None, mutes and pack(Mutes(mutes)))).play_history(history)
        return warming.learned

    return run


def test_states_are_learned_by_the_words_that_messages_will_have(warmed):
    learned = warmed()
    assert {name: each.warm_until for name, each in learned.items()} == {"f1": None, "f2": None}
    words = learned["f1"].learned.words
    assert words == {"power": ["off", "on"], "mode": ["auto", "hand", "purge"]}


def test_a_muted_shutdown_is_not_learned(warmed):
    learned = warmed((Mute("f1", T + 1800, T + 9 * DAY),))
    assert learned["f1"].warm_until is not None and learned["f2"].warm_until is None

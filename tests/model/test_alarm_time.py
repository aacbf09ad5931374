from siameseduo.learning.method import Insight
from siameseduo.messages.labels import Label
from siameseduo.model.entries.labels import Labels
from siameseduo.model.model import Model
from siameseduo.settings.model import ModelSettings


def test_a_drift_alarm_that_a_label_raises_has_that_labels_time(monkeypatch):
    model, times = Model("m", ModelSettings()), []
    for now in (1, 2, 3):
        model.apply([Labels([Label(str(now), "m", "ok", now, [now])])], now)
        times.append(model.totals.alarm_at)
        monkeypatch.setattr(model.live.trainer, "insight", lambda: Insight(drift_alarms=1))
    assert times == [None, 2, 2]

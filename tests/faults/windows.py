"""A model with windows whose readings come repeated and mixed with old ones.

It is taught once and asks nothing, so one process can tell exactly which events it must raise.
"""

from siameseduo import ActiveLearner

MODEL = "windows"
SETTINGS = f"""
[models.{MODEL}]
method = "sklearn.naive_bayes:GaussianNB"
budget = 0
normal = ["cold"]
hold = 6
clear = 6
window = {{ size = 4, step = 2, summaries = ["mean"] }}
"""
STARTERS = [
    {"id": f"starter-{temp}", "model": MODEL, "features": {"temp:mean": temp}, "label": label}
    for temp, label in ((0.0, "cold"), (0.2, "cold"), (0.7, "hot"), (0.9, "hot"))
]
SOURCES, _START = 4, 1_700_000_000


def sent_at(step, hot_sources, dice):
    """Each message with its partition. A step is a second of the sources' own time."""
    for number in range(SOURCES):
        temp = 0.8 if number in hot_sources else 0.1
        about = {"model": MODEL, "source": f"tank-{number}", "features": {"temp": temp}}
        yield number, (reading := about | {"id": f"w{number}:{step}", "timestamp": _START + step})
        if dice.random() < 0.1:
            yield number, reading
        if dice.random() < 0.1:
            old = {"timestamp": _START + step - 3600, "features": {"temp": 0.9 - temp}}
            yield number, about | old | {"id": f"old{number}:{step}"}


def undisturbed(sent, settings):
    """The outcomes of the same readings, each once, with none of the old ones and no crash."""
    clean = {m["id"]: m for _, m in sent if m["model"] == MODEL and m["id"].startswith("w")}
    if not clean:
        return []
    learner = ActiveLearner(**settings.for_model(MODEL).model_dump())
    learner.teach([(starter["features"], starter["label"]) for starter in STARTERS])
    columns = ("features", "id", "source", "timestamp")
    return learner.observe_many(*([m[key] for m in clean.values()] for key in columns))

"""Three models that ask nothing, so one process can tell exactly which events they must raise.

Two have windows. One's readings are keyed, and come repeated and mixed with old ones. The other's
have no key, come repeated, and are scattered over the partitions. The third has every check on,
and gets its readings as the second does.
"""

import random

from siameseduo import ActiveLearner

MODELS = KEYED, UNKEYED, CHECKED = "windows", "scattered", "checked"
SETTINGS = f"""
[models.{CHECKED}]
detect = true
budget = 0
rules = [{{ signals = ["temp"], sources = ["*-0"], above = 0.5 }}]
""" + "".join(
    f"""
[models.{model}]
method = "sklearn.naive_bayes:GaussianNB"
budget = 0
detect = false
normal = ["cold"]
hold = 6
clear = 6
window = {{ size = 4, step = 2, summaries = ["mean"] }}
"""
    for model in (KEYED, UNKEYED)
)
STARTERS = [
    {"id": f"starter-{temp}", "model": model, "features": {"temp:mean": temp}, "label": label}
    for model in (KEYED, UNKEYED)
    for temp, label in ((0.0, "cold"), (0.2, "cold"), (0.7, "hot"), (0.9, "hot"))
]
SOURCES, _START = 4, 1_700_000_000


def sent_at(model, step, hot_sources, dice):
    """Each message with its partition. A step is a second of the sources' time, or ten minutes."""
    for number in range(SOURCES):
        temp = 0.8 if number in hot_sources else 0.1
        about = {"model": model, "source": f"{model}-{number}", "features": {"temp": temp}}
        reading = about | {"id": f"w{number}:{step}:{model}", "timestamp": _START + step}
        if model == CHECKED:
            features = _signals(number, step, number in hot_sources)
            reading |= {"timestamp": _START + 600 * step, "features": features}
        for _ in range(1 + (dice.random() < 0.1)):
            yield number if model == KEYED else dice.randrange(SOURCES), reading
        if model == KEYED and dice.random() < 0.1:
            old = {"timestamp": _START + step - 3600, "features": {"temp": 0.9 - temp}}
            yield number, about | old | {"id": f"old{number}:{step}"}


def _signals(number, step, is_hot):
    """Each source has a trouble of its own: past a limit, unusual, missing or frozen."""
    noise = random.Random(f"{number} {step}")
    signals = {name: round(noise.gauss(0.1, 0.01), 4) for name in ("temp", "flow", "load")}
    troubles = {"temp": 0.8}, {"flow": signals["flow"] + step}, {"load": None}, {"load": 0.1}
    return signals | (troubles[number] if is_hot and step > 60 else {})


def undisturbed(sent, settings):
    """The outcomes of the same readings, each once, with none of the old ones and no crash."""
    outcomes = []
    for model in MODELS:
        clean = {m["id"]: m for _, m in sent if m["model"] == model and m["id"].startswith("w")}
        in_order = sorted(clean.values(), key=lambda message: message["timestamp"])
        learner = ActiveLearner(**settings.for_model(model).model_dump())
        if starters := [(s["features"], s["label"]) for s in STARTERS if s["model"] == model]:
            learner.teach(starters)
        columns = ("features", "id", "source", "timestamp")
        outcomes += learner.observe_many(*([m[key] for m in in_order] for key in columns))
    return outcomes

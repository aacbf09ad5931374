"""A small stream for tests: a reading is hot if its temperature is above a half."""

import numpy as np


def truth(features):
    return "hot" if features["temp"] > 0.5 else "cold"


def readings(count, prefix="r", seed=0, **fields):
    rows = np.random.default_rng(seed).random((count, 2)).round(4).tolist()
    return [
        {"id": f"{prefix}{number}", "features": {"temp": temp, "rpm": rpm}} | fields
        for number, (temp, rpm) in enumerate(rows)
    ]


def starters(count=20, **fields):
    return [r | {"label": truth(r["features"])} for r in readings(count, "s", 99, **fields)]


def answers(queries):
    return [{"id": q["id"], "model": q["model"], "label": truth(q["features"])} for q in queries]


def accuracy(predictions, sent):
    labels = {prediction["id"]: prediction["label"] for prediction in predictions}
    return np.mean([labels[reading["id"]] == truth(reading["features"]) for reading in sent])

"""Raw series of the UCR archive, beside the usual summaries and MiniRocket.

`./run --with aeon python -m tests.benchmarks.series`
"""

import logging
from dataclasses import replace

import numpy as np
from aeon.transformations.collection.convolution_based import MiniRocket
from sklearn.linear_model import RidgeClassifierCV
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from siameseduo import ActiveLearner
from siameseduo.settings.model import WindowSettings
from siameseduo.signals.summaries import summarise
from siameseduo_replay.player.local import evaluate
from tests.benchmarks.accuracy.packaged import series
from tests.benchmarks.accuracy.report import table

TUNING = ["CBF", "CricketX", "ECG5000", "FaceAll", "FordB"]
HELD_OUT = ["ECGFiveDays", "ElectricDevices", "FordA", "FreezerRegularTrain"]
_ROWS, _BUDGET, _SEEDS, _STEPS = 1500, 0.05, range(21, 26), 4


def streamed(rows, seed, **options):
    stream = replace(rows, named=False).with_starters(10)
    return evaluate(stream, ActiveLearner(budget=_BUDGET, seed=seed, options=options))


def summarised(rows, bands):
    window = WindowSettings(size=rows.features.shape[1], bands=bands)
    features = summarise(rows.features[:, None], rows.features, window)[:, 0]
    return replace(rows, features=features, names=list(map(str, range(features.shape[1]))))


def minirocket(trace, seed):
    """With the labels that the method bought. It refits midway through each of a few steps, so it
    has half of them early and half late."""
    stream = trace.stream
    starters, names = map(np.array, zip(*stream.starters, strict=True))
    transform = MiniRocket(random_state=seed).fit(starters[:, None])
    known, features = (transform.transform(own[:, None]) for own in (starters, stream.features))
    truth, asked, predicted = np.array(stream.labels), np.array(trace.queried), []
    for rows in np.array_split(np.arange(len(stream)), _STEPS):
        bought = asked[asked < rows.mean()]
        ridge = RidgeClassifierCV(np.logspace(-3, 3, 10), class_weight="balanced")
        model = make_pipeline(StandardScaler(), ridge)
        model.fit(np.vstack([known, features[bought]]), [*names, *truth[bought]])
        predicted += list(model.predict(features[rows]))
    return balanced_accuracy_score(truth, predicted)


def scores(whole, seed):
    rows = whole.shuffled(seed).head(_ROWS)
    raw = streamed(rows, seed, series=rows.features.shape[1])
    others = (streamed(each, seed) for each in (rows, summarised(rows, 0), summarised(rows, 8)))
    return [*(t.summary()["balanced_accuracy"] for t in (raw, *others)), minirocket(raw, seed)]


def main():
    logging.disable(logging.WARNING)
    rows = []
    with threadpool_limits(1):
        for group, names in {"tuning": TUNING, "held out": HELD_OUT}.items():
            wholes = map(series, names)
            means = [np.mean([scores(whole, seed) for seed in _SEEDS], axis=0) for whole in wholes]
            rows += [[name, *own] for name, own in zip(names, means, strict=True)]
            rows.append([f"**{group}**", *np.mean(means, axis=0)])
    header = ["set", "raw", "no convolutions", "summaries", "with 8 bands", "MiniRocket and ridge"]
    print(table(header, rows))


if __name__ == "__main__":
    main()

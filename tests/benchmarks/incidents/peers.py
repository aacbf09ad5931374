"""Other detectors. Each scores every reading, and one rule turns their scores into events.

They are given what ours is not: where each source's first stretch ends, and its means and spreads.
"""

import hashlib
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pooch
from river.anomaly import HalfSpaceTrees

from siameseduo_replay.judge.events import Alarm, judge_trial

HERE = Path(__file__).parent
CACHE = pooch.os_cache("siameseduo")
ALARMS_PER_DAY, CLEAR_SECONDS = 0.5, 900


def standardised(trial):
    """For each source, its z-scores and the length of its first stretch."""
    for rows in trial.history.rows.values():
        values, first = trial.history.features[rows], int((~trial.scored[rows]).sum())
        spread = values[:first].std(axis=0)
        yield (values - values[:first].mean(axis=0)) / np.where(spread > 1e-9, spread, 1), first


def forest_jars():
    pom = HERE / "pom.xml"
    folder = CACHE / f"forest-{hashlib.sha256(pom.read_bytes()).hexdigest()[:8]}"
    if not folder.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            shutil.copy(pom, scratch)
            goal = ["dependency:copy-dependencies", "-DoutputDirectory=jars"]
            subprocess.run(["mvn", "-q", "-B", *goal], cwd=scratch, check=True)
            Path(scratch, "jars").rename(folder)
    return folder


def random_cut_forest(trial):
    parts = [[len(trial.history.rows), len(trial.history.names)]]
    for z, _ in standardised(trial):
        parts += [[len(z)], z.ravel()]
    command = ["java", "-XX:+UseSerialGC", "-cp", f"{forest_jars()}/*", HERE / "Forest.java"]
    given = np.concatenate(parts).astype(">f8").tobytes()
    done = subprocess.run(command, input=given, stdout=subprocess.PIPE, check=True)
    answer = np.frombuffer(done.stdout, ">f8").astype(float)
    return answer[:-1], answer[-1]


def source_by_source(score):
    def run(trial):
        start = time.thread_time()
        scores = np.concatenate([score(z, first) for z, first in standardised(trial)])
        return scores, time.thread_time() - start

    return run


def half_space_trees(z, first):
    low, high = z[:first].min(axis=0), z[:first].max(axis=0)
    trees, scores = HalfSpaceTrees(seed=0), []
    for row in ((z - low) / np.where(high > low, high - low, 1)).tolist():
        reading = dict(enumerate(row))
        scores.append(trees.score_one(reading))
        trees.learn_one(reading)
    return scores


def pca(z, first):
    """The greater of T² and Q, each as a share of its 99th percentile in the first stretch."""
    variances, axes = np.linalg.eigh(z[:first].T @ z[:first] / first)
    variances, squares = variances[::-1], (z @ axes[:, ::-1]) ** 2
    kept = np.searchsorted(variances.cumsum(), 0.9 * variances.sum()) + 1
    both = np.array([(squares[:, :kept] / variances[:kept]).sum(1), squares[:, kept:].sum(1)])
    usual = np.quantile(both[:, :first], 0.99, axis=1, keepdims=True)
    return (both / np.maximum(usual, 1e-9)).max(axis=0)


def z_score(z, _):
    return np.sort(np.abs(z), axis=1)[:, -3:].mean(axis=1)


FOREST = "Random Cut Forest"
PEERS = {
    FOREST: random_cut_forest,
    "half-space trees": source_by_source(half_space_trees),
    "PCA": source_by_source(pca),
    "fixed z-score": source_by_source(z_score),
}


def scores_of(peer, trial, reuse):
    """A score for each row, and the CPU seconds. `reuse` takes those of an earlier run."""
    digest = hashlib.sha256(peer.encode() + trial.history.features.tobytes()).hexdigest()[:16]
    path = CACHE / f"peer-scores-{digest}.npz"
    if not (reuse and path.exists()):
        scores = np.empty(len(trial.history.times))
        scores[np.concatenate([*trial.history.rows.values()])], seconds = PEERS[peer](trial)
        CACHE.mkdir(parents=True, exist_ok=True)
        np.savez(path, scores=scores, seconds=seconds)
    with np.load(path) as kept:
        return kept["scores"], float(kept["seconds"])


def openings(trial, scores, threshold, sources):
    found = []
    for rows in sources:
        above = rows[scores[rows] > threshold]
        found += above[
            np.diff(trial.history.times[above], prepend=-np.inf) > CLEAR_SECONDS
        ].tolist()
    return found


def alarms_of(trial, scores):
    """The threshold is lowered until the first stretches' second halves would alarm too often."""
    halves = [
        np.array_split(rows[~trial.scored[rows]], 2)[1] for rows in trial.history.rows.values()
    ]
    allowed = ALARMS_PER_DAY * sum(np.ptp(trial.history.times[rows]) for rows in halves) / 86400
    levels = np.unique(scores[np.concatenate(halves)])[::-1]
    threshold = levels[0]
    for level in levels:
        if len(openings(trial, scores, level, halves)) > allowed:
            break
        threshold = level
    return alarms_above(trial, scores, threshold)


def alarms_above(trial, scores, threshold):
    rows = openings(trial, scores, threshold, trial.history.rows.values())
    return [Alarm(trial.history.sources[row], trial.history.times[row]) for row in rows]


def best_f1(trial, scores):
    """With the best of 60 thresholds, which only hindsight can choose."""
    levels = np.quantile(scores[trial.scored], 1 - np.geomspace(1e-5, 0.9, 60))
    return max(judge_trial(trial, alarms_above(trial, scores, level))[0].f1 for level in levels)

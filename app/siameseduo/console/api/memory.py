"""A map of a model's memory: its examples' encodings, along their two widest directions."""

import numpy as np

from siameseduo.console.api import replies
from siameseduo.console.refusal import RefusalError
from siameseduo.console.state.view import View
from siameseduo.kafka.state.chunks import read_state
from siameseduo.kafka.state.stored import restore_model
from siameseduo.learning.method import Floats
from siameseduo.model.parts import LEDGER, TRAINER, WATCH, WEIGHTS
from siameseduo.settings import Settings

_NEEDED = {WEIGHTS, TRAINER, WATCH, LEDGER}


def memory_map(settings: Settings, view: View, name: str) -> replies.Memory:
    parts = {part: data for part, data in view.follower.parts(name).items() if part in _NEEDED}
    if parts.keys() != _NEEDED:  # as a rule the trainer's are not followed, being large
        stored = read_state(settings, [view.partition(name)], _NEEDED.__contains__)
        parts = stored.models.get(name, {})
    if parts.keys() != _NEEDED:
        raise RefusalError(503, "the state topic lacks the memory, until the next label stores it")
    model = restore_model(name, settings, parts)
    if model.live.trainer is None or not model.live.classes.taught:
        return replies.Memory(version=model.live.number, points=[])
    examples, encodings = model.live.trainer.memory()
    names, places = model.live.classes.names, flattened(encodings).tolist() if examples else []
    points = [
        replies.Point(id=e.id, label=names[e.label], source=e.source, pinned=e.pinned, x=x, y=y)
        for e, (x, y) in zip(examples, places, strict=True)
    ]
    return replies.Memory(version=model.live.number, points=points)


def flattened(points: Floats) -> Floats:
    """The first two principal components, within -1 and 1."""
    tame = np.nan_to_num(np.asarray(points, np.float64)).clip(-1e100, 1e100)
    left, lengths, _ = np.linalg.svd(tame - tame.mean(axis=0), full_matrices=False)
    plane = np.zeros((len(points), 2))
    plane[:, : len(lengths[:2])] = left[:, :2] * lengths[:2]
    # A component's sign is arbitrary: fix it, or the map would flip between versions.
    plane *= np.where(np.power(plane / (np.abs(plane).max() or 1), 3).sum(axis=0) < 0, -1, 1)
    return np.asarray(plane / (np.abs(plane).max() or 1)).round(4)

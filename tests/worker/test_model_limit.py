from types import SimpleNamespace

import pytest

from siameseduo.errors import InputError
from siameseduo.worker import context as module
from siameseduo.worker.context import ModelLimit


def catalogue_of(state, limit):
    follower = SimpleNamespace(
        models=lambda: list(state), packed=lambda model, part: state.get(model, {}).get(part)
    )
    return ModelLimit(follower, limit)


def test_stored_and_coming_models_count_once_and_deleted_ones_not_at_all():
    state = {"old": {"weights": b"w"}, "deleted": {"ledger": b"l"}}
    model_limit = catalogue_of(state, 3)
    model_limit.admit("a")
    state["a"] = {"weights": b"w"}
    model_limit.admit("b")
    with pytest.raises(InputError, match="'c' is past the limit of 3 models"):
        model_limit.admit("c")
    model_limit.admit("old")
    model_limit.release("b")
    model_limit.admit("c")


def test_a_model_that_never_arrives_gives_up_its_place(monkeypatch):
    model_limit = catalogue_of({}, 1)
    model_limit.admit("a")
    with pytest.raises(InputError):
        model_limit.admit("b")
    monkeypatch.setattr(module, "_SECONDS_TO_ARRIVE", -1)
    model_limit.admit("b")

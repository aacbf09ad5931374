from types import SimpleNamespace

import pytest

from siameseduo.errors import InputError
from siameseduo.worker import catalogue as module
from siameseduo.worker.catalogue import Catalogue


def catalogue_of(state, limit):
    follower = SimpleNamespace(
        models=lambda: list(state), packed=lambda model, part: state.get(model, {}).get(part)
    )
    return Catalogue(follower, limit)


def test_stored_and_coming_models_count_once_and_deleted_ones_not_at_all():
    state = {"old": {"weights": b"w"}, "deleted": {"ledger": b"l"}}
    catalogue = catalogue_of(state, 3)
    catalogue.admit("a")
    state["a"] = {"weights": b"w"}
    catalogue.admit("b")
    with pytest.raises(InputError, match="'c' is past the limit of 3 models"):
        catalogue.admit("c")
    catalogue.admit("old")
    catalogue.release("b")
    catalogue.admit("c")


def test_a_model_that_never_arrives_gives_up_its_place(monkeypatch):
    catalogue = catalogue_of({}, 1)
    catalogue.admit("a")
    with pytest.raises(InputError):
        catalogue.admit("b")
    monkeypatch.setattr(module, "_SECONDS_TO_ARRIVE", -1)
    catalogue.admit("b")

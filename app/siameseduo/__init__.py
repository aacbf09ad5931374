"""Classify sensor readings as they arrive, and keep learning from very few labels."""

from typing import TYPE_CHECKING, Any

from siameseduo.errors import InputError

if TYPE_CHECKING:
    from siameseduo.model.learner import ActiveLearner

__version__ = "0.2.0"
__all__ = ["ActiveLearner", "InputError"]


def __getattr__(name: str) -> Any:
    # On demand, so that the command line starts without numpy.
    if name == "ActiveLearner":
        from siameseduo.model.learner import ActiveLearner

        return ActiveLearner
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

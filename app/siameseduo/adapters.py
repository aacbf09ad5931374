"""The public import path of the adapters for River's and scikit-learn's classifiers."""

from siameseduo.learning.adapters import RiverAdapter, SklearnAdapter

__all__ = ["RiverAdapter", "SklearnAdapter"]

"""The check for anomalies: what is usual for each signal, learned with no labels."""

from siameseduo.checks.usual.check import Usual

__all__ = ["Usual"]

"""What is usual for a source, learned with no labels."""

from siameseduo.checks.usual.check import Usual

__all__ = ["Usual"]

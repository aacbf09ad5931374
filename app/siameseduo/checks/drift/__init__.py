"""Drift: slow wear and leaks, and the time left until a signal reaches its bound."""

from siameseduo.checks.drift.check import Drift

__all__ = ["Drift"]

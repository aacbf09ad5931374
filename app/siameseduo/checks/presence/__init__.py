"""Absence: a source that stops, a signal that stops, and a signal that stands still."""

from siameseduo.checks.presence.check import Presence

__all__ = ["Presence"]

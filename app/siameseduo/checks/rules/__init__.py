"""Rules: hard limits, signals to ignore, and the one direction that matters."""

from siameseduo.checks.rules.limits import Limits
from siameseduo.checks.rules.matching import matched, roles_from_rules, unmatched

__all__ = ["Limits", "matched", "roles_from_rules", "unmatched"]

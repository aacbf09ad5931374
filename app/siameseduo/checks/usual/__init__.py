"""What is usual for a source, learned with no labels. Arrays in, arrays out."""

from siameseduo.checks.usual.changes import Closed, Described, Deviation, Faded, Opened, Trace
from siameseduo.checks.usual.detector import ALARMS_PER_DAY, Detector

__all__ = [
    "ALARMS_PER_DAY",
    "Closed",
    "Described",
    "Detector",
    "Deviation",
    "Faded",
    "Opened",
    "Trace",
]

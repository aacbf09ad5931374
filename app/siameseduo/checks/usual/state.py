"""All that the anomaly check keeps: a SOURCE, and a SIGNAL and a PAST for each of its signals.

A SIGNAL is touched by every reading and a PAST about once an hour, so they lie in separate arrays.
An age is the time for which something has been watched: gaps and clock changes do not count.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

FORMAT = 2  # raise it with any change to the layouts below, or to their meaning

MINUTE = 60.0
HOUR = 3600.0
DAY = 24 * HOUR
WEEK_HOURS = 168

# What is measured of a signal at each reading; see measures.py.
VALUE, LEVEL, JUMP, RESIDUAL, SHIFT, MISMATCH, MOTION = range(7)
MEASURES = 7
RARE_MEASURES = 4  # the first so many have a band of what is rare; see bands.py
LOW, HIGH = range(2)  # a band's sides. Whatever is kept for the low one is negated.
# The kinds of evidence; see scores.py. The first two are also each measure's bands.
RARE, UNSEEN, SUDDEN, RECENT, DEEPEST = range(5)
EVIDENCE = 5
# What an hour of the last week was like for a signal: whether it was out, and for how long.
UNKNOWN, CALM, BRIEF, LASTING, UNKEPT = range(5)
# What a source has to tell after a reading.
NO_NEWS, FOUND, RECOVERED, DESCRIBED = range(4)
NOTICE, WARNING, CRITICAL = range(3)

BLOCKS = 16
SPANS = 5
KNOTS = 6
PEAKS = 32
ALARMS = 64

# Numba reads the fields of a structured array as attributes, which mypy cannot follow.
Source: TypeAlias = Any
Signal: TypeAlias = Any
Past: TypeAlias = Any
Records: TypeAlias = NDArray[np.void]
Bytes: TypeAlias = NDArray[np.uint8]

_CLOCK = [
    ("time", "<f8"),  # of the latest reading
    ("age", "<f8"),
    ("step", "<f8"),  # the mean time between readings
    ("count", "<i8"),  # of readings
]
SOURCE = np.dtype(
    [
        *_CLOCK,
        ("day", "<i8"),  # whole days of age
        # Its stops; see states.py.
        ("stop_age", "<f8"),  # when the present one began, or 0
        ("unplanned_seconds", "<f8"),  # of that one, in which its schedule had it running
        ("stops", "<f8"),  # of late
        ("stopped_seconds", "<f8"),
        ("resting_until", "<f8"),  # an age, like the next
        ("unfamiliar_until", "<f8"),
        # Its score; see scores.py.
        ("score", "<f8"),
        ("line", "<f8"),  # what `alarms_per_day` adds to 1, the score at which it pages
        ("block_ages", "<f8", EVIDENCE),  # when the present block began
        ("blocks", "<i8", EVIDENCE),
        ("evidence", "<f4", EVIDENCE),
        ("proven", "<f4", EVIDENCE),  # the part of that which may page
        ("peak", "<f4", EVIDENCE),  # in this block
        ("peaks", "<f4", (EVIDENCE, PEAKS)),
        ("noise", "<f4", EVIDENCE),  # how high it commonly peaks
        ("episode_peak", "<f4", EVIDENCE),
        ("echo", "<f4", EVIDENCE),  # the peaks of episodes that paged in the last few hours
        ("alarm_scores", "<f4", ALARMS),
        ("alarm_ages", "<f4", ALARMS),
        # Its episode; see episodes.py.
        ("since", "<f8"),
        ("episode_age", "<f8"),  # when it began
        ("episode_count", "<i8"),  # of its readings; 0 if there is none
        ("run_age", "<f8"),  # of the latest reading that was usual
        ("unusual_age", "<f8"),  # of the latest that was not
        ("over_age", "<f8"),  # of the latest that was over the line
        ("top", "<f8"),  # its highest score
        ("told", "<f8"),  # the score with which it was last told, or 0
        ("paged_since", "<f8"),  # these three are of the latest episode that paged
        ("paged_age", "<f8"),
        ("paged_score", "<f8"),
        ("retell_age", "<f8"),
        ("out", "<i8"),  # how many signals are
        ("severity", "u1"),
        ("news", "u1"),
        ("is_retold", "u1"),
        ("is_open", "u1"),  # whether a finding stands
        ("is_warm", "u1"),
        ("described", "<u2"),  # readings of its anomaly; see describing.py
    ],
    align=True,
)
SIGNAL = np.dtype(
    [
        *_CLOCK,
        ("words", "<i8"),  # a bit for each that a state is known to have
        # Its latest values; see measures.py.
        ("value", "<f8"),
        ("previous", "<f8"),
        ("steady", "<f8"),  # the median of the last three
        ("before", "<f8"),  # their average, from which a jump is measured
        ("level", "<f8"),
        ("lagged", "<f8"),  # their average over hours
        ("average", "<f8"),  # and over days
        ("hour_sum", "<f8"),
        ("variance", "<f8"),
        ("move_variance", "<f8"),  # of `steady`, from one reading to the next
        ("jitter", "<f4"),  # the size of its jumps of late, less the large ones
        ("jump_age", "<f4"),  # when it last jumped far more than ever before
        ("motion", "<f4"),
        ("shift", "<f4"),
        ("mismatch", "<f4"),
        ("measures", "<f4", MEASURES),  # NaN where one could not be taken
        # Its bands; see bands.py.
        ("extremes", "<f4", (MEASURES, 2)),  # in this block
        ("edges", "<f4", (2, MEASURES, 2)),  # infinite until enough has been learned
        ("units", "<f4", (2, MEASURES)),  # in which a distance outside is counted
        ("wildest", "<f4", 2),  # the extremes of brief faults that were far outside the records
        ("width", "<f4"),  # of its values in a median block
        ("block_seconds", "<f4"),
        ("block_count", "<i4"),
        ("changed_age", "<f4"),  # when a change was accepted, or 0
        ("caution", "<f4"),  # what its evidence is divided by
        # Its schedule; see schedule.py.
        ("hour", "<i4"),  # whole hours since the epoch
        ("hour_count", "<i4"),
        ("hour_low", "<f4"),
        ("hour_high", "<f4"),
        ("usual", "<f4"),  # the level expected in this hour, or NaN
        ("usual_low", "<f4"),
        ("usual_high", "<f4"),
        ("recent_low", "<f4"),
        ("recent_high", "<f4"),
        ("stillness", "<f4"),  # of this hour of the day, where 1 is the average
        ("swing", "<f4"),  # how much further it moves in this hour than in an average one
        ("missed", "<f4"),  # the evidence that a daily peak has not come
        ("creep", "<f4"),  # how far its last calm hours have lain from their usual levels
        # Its state and load; see states.py.
        ("rest", "<f4"),  # while it fails to run: the size that would end that
        ("predicted", "<f4"),
        ("knots", "<f4", (2, KNOTS)),  # the partner's values, and its own at each
        # Its evidence; see scores.py.
        ("evidence", "<f4", 4),
        ("proven", "<f4", 2),
        ("strength", "<f4"),  # all its evidence
        ("fresh", "<f4"),  # less what has been told
        ("deviation", "<f4", 3),  # its level, size and motion in an anomaly; see describing.py
        # While it is out; see episodes.py.
        ("out_seconds", "<f4"),
        ("out_count", "<i4"),
        ("calm_seconds", "<f4"),
        ("out_low", "<f4"),
        ("out_high", "<f4"),
        ("offset", "<f4"),  # its mean distance from what was expected
        ("scatter", "<f4"),  # and from that
        # The small ones come last, so that no room is lost between fields.
        ("run", "<i2"),  # values since the last gap
        ("partner", "<i2"),  # one more than the place of the signal that predicts it, or 0
        ("kind", "u1"),  # 0 until its first value
        ("is_warm", "u1"),
        ("is_out", "u1"),
        ("is_new", "u1"),  # whether it went out at this reading
        ("has_company", "u1"),  # whether other signals have been out with it
        ("was_outside", "u1"),  # whether the value before this one left a band
        ("disagrees", "u1"),  # with its partner
        ("hour_mark", "u1"),
        ("repeats", "u1"),  # of its latest value
        ("knot_count", "u1"),
    ],
    align=True,
)
PAST = np.dtype(
    [
        ("blocks", "<f4", (RARE_MEASURES, 2, BLOCKS)),  # the extremes of each
        ("records", "<f4", (MEASURES, 2, SPANS)),
        ("span_age", "<f4"),  # when the present span began
        ("means", "<f4", WEEK_HOURS),
        ("replaced", "<f4", 2),  # last week's highest mean, in the last two pairs of hours
        ("around", "<f4", (3, 3)),  # usual, lowest and highest; for three hours, by hour % 3
        ("spreads", "<f4", 24),  # from the lowest value to the highest, by hour of the day
        ("recent", "<f4", (2, 24)),  # the extremes of each hour of the last day
        ("spread", "<f4"),  # in any hour
        ("marks", "u1", WEEK_HOURS),
        ("learned", "u1", MEASURES),  # how many blocks each measure has been taken in
        ("block", "u1"),  # the next to be filled
        ("span", "u1"),
        ("hours", "u1"),  # that the spreads are drawn from
    ],
    align=True,
)

"""What the presence check remembers of each source and signal, and the constants that it shares."""

import numpy as np

FORMAT = 1

MINUTE, HOUR, DAY = 60.0, 3600.0, 86_400.0
WEEK = 7 * DAY

MARGIN = 3.2  # times the longest usual gap; so two messages in a row may be lost
LEAST_WAIT = 5 * MINUTE  # time enough for a restart
SLIP = 90 * MINUTE  # by which a schedule may move, as it does for daylight saving
READINGS_FOR_A_PACE = 4
MEMORY = 4 * WEEK + DAY

# How a rest or a lapse was judged.
USUAL, NOTICE, WARNING, ACCEPTED = range(4)
# Each signal has one lapse of each kind.
MISSING, FROZEN = range(2)

GAP = np.dtype([("end", "<f8"), ("length", "<f8")])
REST = np.dtype([("start", "<f8"), ("length", "<f4"), ("level", "u1"), ("recurs", "?")], align=True)

SOURCE = np.dtype(
    [
        ("first", "<f8"),  # the time of its first reading
        ("time", "<f8"),  # and of its latest
        ("readings", "<i8"),
        ("step", "<f8"),  # the geometric mean of its recent gaps
        ("last_gap", "<f8"),
        ("beat", "<f8"),  # the share of its recent gaps that were like the one before
        ("patience", "<f8"),  # the longest gap that is usual at any time of day
        ("allowance", "<f8"),  # the same, going by `rests` alone
        ("allowance_until", "<f8"),
        ("gaps", GAP, 8),  # the longest ordinary ones, the longest first
        ("rests", REST, 64),  # the latest long gaps, in no order
        ("raised", "<i4", 2),  # by kind of lapse: how many signals, when findings were last made
        ("told", "<u4", 2),  # a checksum of the names in each finding
        ("told_level", "u1", 2),
        ("is_stopped", "?"),  # the machine, though it goes on sending
        ("has_stalled", "?"),  # a third of its signals or more are in a longer lapse than ever
        ("is_muted", "?"),  # since its latest reading
    ],
    align=True,
)

# The time since a signal last came, or since it last moved. Lengths leave out the time for which
# the source sent nothing, and the time for which a stopped machine explains the lapse.
LAPSE = np.dtype(
    [
        ("first", "<f8"),  # when the signal first came, or first moved; its age counts from here
        ("since", "<f8"),
        ("length", "<f4"),
        ("usual", "<f4"),  # the mean of recent lengths
        ("longest", "<f4"),  # of those that were usual; it fades
        ("longest_at", "<f4"),  # the signal's age at the latest that was half as long or more
        ("runner_up", "<f4"),  # the longest since then
        ("raised_at", "<f4"),  # the signal's age when the latest that was raised began
        ("keeps_on", "<f4"),  # the share of its usual pace that it keeps while the machine stands
        ("readings", "<u2"),  # in this lapse
        ("count", "u1"),  # of lapses that were learned
        ("level", "u1"),
        ("doubt", "u1"),  # after an acceptance or a mute: lapses until it is judged again
    ],
    align=True,
)

SIGNAL = np.dtype(
    [
        ("lapses", LAPSE, 2),
        ("value", "<f8"),  # its latest
        ("off_words", "<i8"),  # of a state: a bit for each word that says that its machine stands
        ("low", "<f4"),
        ("high", "<f4"),
        ("average", "<f4"),
        ("resolution", "<f4"),  # its smallest move, or 0 if it has never moved
        ("beat", "<f4"),  # the share of its recent values that came when they were due
        ("last_gap", "<f4"),
        ("on_for", "<f4"),  # seconds, less a share of those that it spent off
        ("visits", "u1", 2),  # how often it has moved to `low`, and to `high`
        ("words", "u1"),  # how many of a state's words `off_words` covers
        ("is_begun", "?"),
        ("has_repeated", "?"),  # so it is not sent only on change
        ("is_at_bound", "?"),
        ("is_routine", "?"),  # it is of a kind that comes and goes
    ],
    align=True,
)

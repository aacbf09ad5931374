"""What the drift check keeps of a source, and of each of its signals.

Hours and days are counted from the epoch, plus any hours by which the source's clock was set back.
"""

import numpy as np

FORMAT = 1
LOADS = 3  # at most, for one source
NONE, NOTICE, WARNING, CRITICAL = range(4)

SOURCE = np.dtype(
    [
        ("hour", "<i8"),  # that is being collected
        ("set_back", "<i8"),
        ("first_hour", "<i8"),
        ("reviewed", "<i8"),  # the hour of the last full review
        ("told", "<i8"),  # a checksum of its last finding, or 0 for none
        # What its signals are judged by. The last of each is the load that says when it works.
        ("load_places", "<i4", LOADS + 1),  # from 1; 0 is none
        ("load_words", "<i4", LOADS + 1),  # for a state, the load is 0 in this word and else 1
        ("load_centres", "<f8", LOADS + 1),  # for the last, the least load that counts as work
        ("conditions", "<i8"),  # a checksum of the signals that were named so when they were chosen
        ("steady_load", "?"),  # that last never varied, so nobody knows what it does to the rest
        ("loads_are_final", "?"),
        ("is_warned", "?"),  # whether its last finding was more than a notice
        ("is_begun", "?"),
    ],
    align=True,
)

SIGNAL = np.dtype(
    [
        # The hour that is being collected.
        ("sum", "<f8"),
        ("count", "<u4"),
        ("hour", "<i4"),
        ("moment", "<f8"),  # the sum of its readings' seconds into the hour
        # The reference: its level at the loads' centres, and how it follows each load.
        ("level", "<f8"),
        ("slopes", "<f4", LOADS),
        ("unit", "<f4"),  # how far its days differ by chance
        ("swing", "<f4"),  # how far its hours lie from their day's level
        ("pace", "<f4"),  # a day, if it was already on the move
        ("begun", "<i4"),  # the hour from which the reference is, or was, learned
        # Its drift.
        ("since", "<f8"),
        ("value", "<f8"),  # over the last day
        ("offset", "<f4"),  # of that, from what was expected
        ("back", "<f4"),  # the offset at which the drift is over, with the drift's sign
        ("size", "<f4"),  # in units, when its severity last rose; so an event's order is steady
        ("rests_until", "<i4"),  # after a repair, the last day says nothing of the present
        # Its time left, as last told.
        ("bound", "<f4"),
        ("latest", "<f8"),
        ("told_at", "<f8"),
        ("left", "<f4", 3),  # seconds: the likeliest, the least and the most; 0 at the bound
        ("kind", "u1"),  # 0 until it has had a value
        ("hours_a_day", "u1"),  # 0 until it has a reference
        ("is_load", "?"),
        ("severity", "u1"),  # of its drift
        ("urgency", "u1"),  # the severity of its time left
        ("accepted_urgency", "u1"),
    ],
    align=True,
)

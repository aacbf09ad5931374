"""The kinds of value that a signal has, and the roles that its name and the settings give it."""

# A batch gives one of these with each value. A signal's kind can change while it is young, and what
# a check has learned of the old kind then no longer holds.
GAUGE = 1  # a measurement
TOTAL = 2  # a running total, whose value in a batch is its rise a second
STATE = 3  # one of a few words, whose value in a batch is that word's number for this source
KIND = 0b11  # the bits that hold the kind
# Added to TOTAL for the first value of a known total that appears above zero on a source that was
# already sending. Exporters leave a counter out until it has something to count.
RISEN = 0b100

# A signal's roles, as bits.
IS_STATE = 1
KNOWN_TOTAL = 2  # its name says so
IS_RATE = 4  # of a total that `counters` names, so the rise has been taken already
CONDITION = 8  # others are judged by it, and it is never a symptom itself
IGNORED = 16  # its values reach only limits and derived signals
ONLY_UP = 32  # a fall is no fault
ONLY_DOWN = 64

MOST_WORDS = 60  # a field that has had more is free text, and no signal

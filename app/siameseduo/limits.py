"""Limits on input. Past one, a message is refused before more work is done on it."""

# What Kafka takes by default, and so what a batch of the OpenTelemetry Collector may come to.
MESSAGE_BYTES = 1 << 20
READINGS_IN_MESSAGE = 60_000  # an OTLP point takes 20 bytes or more
LABEL_BYTES = 900_000  # less, so that a label still fits when it is forwarded
NESTING = 32
FIELDS = 100_000
FEATURES = 16_384
CLASSES = 256
NAME_LENGTH = 256
EVENT_SIGNALS = 32
WINDOW_READINGS = 65_536
WINDOW_BYTES = 256 << 20
# Of one model in one worker. Past either, the source that has been quiet longest is forgotten.
SOURCES, SOURCE_BYTES = 100_000, 6 << 30
NOTE_LENGTH = 2000
# Of one model.
EVENTS_KEPT, NOTICES_KEPT, MUTES_KEPT = 5000, 500, 1000
EDITS_KEPT = 1000  # for each model; an older one can no longer be undone
# Of one model. The newest version is kept whatever its size.
DAILY_VERSIONS, COMMAND_VERSIONS, VERSION_BYTES = 14, 10, 64 << 20

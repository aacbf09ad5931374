"""The errors that a user can put right."""


class InputError(ValueError):
    """A message, file or setting cannot be used. Its text is one line that names the cause."""


class BrokerError(Exception):
    """Kafka cannot be reached, or refuses what is needed. Its text is one line."""

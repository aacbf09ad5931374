"""The messages on the topics: readings in each producer's format, labels, and what models say."""

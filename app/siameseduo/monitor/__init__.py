"""The scoring half's core: a model's sources, the checks on them, and the updates that result."""

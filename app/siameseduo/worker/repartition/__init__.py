"""Copies readings that are not keyed by their source to the repartition topic, in order."""

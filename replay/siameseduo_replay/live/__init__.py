"""Replay over Kafka, and the demo."""

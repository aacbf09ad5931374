"""Kafka as the worker and the commands share it: clients, topics and what is stored there."""

"""Streams to evaluate on: generated, published, or from a file."""

"""Streams and histories to try a model on: generated, published, or from a file."""

"""Evaluation as a plant would judge it: by events, against work orders."""

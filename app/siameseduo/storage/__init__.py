"""State as bytes, and the parts that a model is stored in."""

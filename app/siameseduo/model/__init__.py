"""One named model: its schema, classes, queries, budget and saved state."""

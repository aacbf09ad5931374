"""Both papers' experiments, run and set beside what was published."""

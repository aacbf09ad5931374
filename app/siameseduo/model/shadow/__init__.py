"""Another learner beside the live one, and how the two compare."""

"""Open queries, the budget and the day's questions."""

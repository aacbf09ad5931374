"""What a model knows of each source: baselines, events, trends, ranges and the day's queries."""

"""What is kept for each source, and the events that come of it."""

"""The classifier as a check: its fixed row, windows and baselines, and the faults that it names."""

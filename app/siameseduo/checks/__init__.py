"""The checks. Each takes a batch of signals and gives findings, through `check.Check`."""

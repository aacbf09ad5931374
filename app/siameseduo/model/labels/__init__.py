"""Classes, ranges, and which labels have been taken."""

"""What the monitor would have paged, on a history with no labels and with no workers."""

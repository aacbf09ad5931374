"""Who changed what of a model, what it was before, and how to take that back."""

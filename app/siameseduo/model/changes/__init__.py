"""What a label, a range or a review does to a model."""

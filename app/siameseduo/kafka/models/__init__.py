"""What the commands do to the models on a cluster."""

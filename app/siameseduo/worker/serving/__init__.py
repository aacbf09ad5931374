"""What the score agent works on: the next records, the models' scoring halves and checkpoints."""

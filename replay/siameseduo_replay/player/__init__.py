"""The one player: readings go to a model in order, and simulated people answer it."""

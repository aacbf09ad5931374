"""What a model takes from its journal; a file for each kind."""

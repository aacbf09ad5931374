"""Finding readings in the input topics, from outside the score agent."""

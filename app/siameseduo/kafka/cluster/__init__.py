"""The cluster as any program meets it: clients, topics, sending and dead letters."""

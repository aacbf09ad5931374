"""The Faust app: its three agents, their commits, health and metrics."""

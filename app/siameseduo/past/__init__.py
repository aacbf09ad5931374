"""Past readings from a file, a topic or Prometheus, for `backtest` and `teach`."""

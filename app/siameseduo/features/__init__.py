"""From readings to rows: schema, clock, joins, windows and baselines."""

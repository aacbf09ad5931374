"""From files and work orders to labels, and what `inspect` says of an input."""

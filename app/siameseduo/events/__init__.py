"""Events: how findings open, update and close them, and what is kept of each."""

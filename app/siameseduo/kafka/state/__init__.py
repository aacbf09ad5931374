"""How models are stored in the journal, state and examples topics."""

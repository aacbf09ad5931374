"""`init`: from a sample of messages or a table to settings. All guessing about messages is here."""

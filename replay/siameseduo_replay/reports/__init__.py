"""Results for people: on the terminal, and as self-contained HTML pages."""

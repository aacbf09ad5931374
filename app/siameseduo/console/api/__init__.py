"""The JSON API behind the console: what it takes, what it gives, and each operation."""

"""Tables as a read-only SQL tool, on SQLite."""

"""SQLite: the loops, their memories, the history and the outbox."""

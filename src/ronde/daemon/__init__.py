"""The engine's own process: one for each home."""

"""Plain data and interfaces. Nothing here imports the rest of ronde."""

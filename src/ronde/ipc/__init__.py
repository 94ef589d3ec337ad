"""How screens and commands talk to the engine: one JSON object a line, on a Unix socket."""

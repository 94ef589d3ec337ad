"""Each thing that can be on top, with its own keys. No Textual widget."""

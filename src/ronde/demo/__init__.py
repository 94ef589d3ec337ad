"""`ronde demo`."""

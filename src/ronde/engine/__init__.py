"""Schedules turns, and turns judgements into events. It knows no kind by name."""

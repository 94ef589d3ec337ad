"""Channels: the ways to reach the user."""

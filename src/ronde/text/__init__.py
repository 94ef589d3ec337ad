"""Cleaning, masking and comparing text. Pure functions."""

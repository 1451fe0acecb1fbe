"""Checks of a submitted model, one in each file."""

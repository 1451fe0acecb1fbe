"""Checks of submissions and of data, and the gate."""

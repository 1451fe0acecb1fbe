"""Torch modules and their training loop. Only this package imports torch as it loads."""

"""Public datasets, each of which knows its own files."""

"""Training a decoder and writing it as a ZIP."""

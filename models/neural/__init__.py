"""Decoders that are networks. Torch is imported only when one is fitted."""

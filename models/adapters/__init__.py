"""Users' own models, dressed as decoders."""

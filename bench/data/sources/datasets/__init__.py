"""Public datasets, each of which knows its own files."""

# A Hamming-window filter, such as MNE's, lasts this many seconds over its narrowest transition in Hz.
HAMMING_LENGTH = 3.3

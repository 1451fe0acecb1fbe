"""Running untrusted code in confinement. Nothing here knows of EEG."""

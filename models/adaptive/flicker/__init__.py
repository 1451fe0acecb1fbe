"""The detectors behind the view of flickering stimuli: SSVEP and c-VEP."""

"""The artefact controls: small decoders of what should not carry the task, scored under a run's folds.

`eyes.py`, `muscle.py` and `before_cue.py` each make one control, and `check.py` scores and judges them.
"""

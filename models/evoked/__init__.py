"""Decoders of responses that are locked to a stimulus: ERP, SSVEP and c-VEP."""

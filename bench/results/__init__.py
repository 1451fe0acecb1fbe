"""The model of each result file, predictions in and out, findings, and the pairing of runs."""

"""Ways to learn how a model behaves from its labels alone."""

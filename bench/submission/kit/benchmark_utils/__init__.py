"""An independent implementation of the names in the `benchmark_utils` of the organisers' kit."""

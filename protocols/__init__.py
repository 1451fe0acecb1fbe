"""Window metadata in, folds out. A protocol never sees a signal."""

"""What a fitted decoder relies on, worked out on subjects that it was not fitted to."""

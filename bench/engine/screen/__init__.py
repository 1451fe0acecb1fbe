"""The cheap checks that every run applies to its data and folds, and the purge of copies."""

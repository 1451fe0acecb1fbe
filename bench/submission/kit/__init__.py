"""Stand-ins for the packages that submissions import on the server. Workers have this folder on their path."""

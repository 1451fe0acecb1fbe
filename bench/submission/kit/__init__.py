"""Stand-ins for the packages that submissions import on the server. This folder is on a worker's path."""

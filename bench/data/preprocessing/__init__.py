"""The one path from raw samples to clean ones, for files and live streams alike."""

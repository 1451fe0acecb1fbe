"""What every layer needs: errors, files, hashes, text, progress, plug-ins and the cache."""

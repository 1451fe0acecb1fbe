"""From a signal file to windows: readers, events, channels, units, preprocessing and cutting."""

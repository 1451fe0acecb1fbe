"""Windows, the one data type; its sources; and the memory-mapped store."""

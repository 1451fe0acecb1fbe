"""The decoder that blends several views of a window, and adapts to each session."""

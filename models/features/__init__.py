"""Label-free functions of one window, and the mathematics under them."""

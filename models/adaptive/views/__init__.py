"""The views of a window that `adaptive` blends, one a file. `registry` lists them."""

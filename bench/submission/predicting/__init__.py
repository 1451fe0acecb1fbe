"""A packaged decoder in use: on windows, on recordings and on live streams."""

"""The mathematics of fitting, which several decoders share."""

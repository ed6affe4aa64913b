"""Measurements of speed and memory, beside other libraries in the same run. Run `make bench`."""

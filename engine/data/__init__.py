"""Turning tables into what the growers need: reading, encoding, sorting and binning."""

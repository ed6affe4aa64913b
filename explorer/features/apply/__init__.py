"""The views of the Apply page."""

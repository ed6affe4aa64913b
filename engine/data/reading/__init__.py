"""Reading files: bytes become a grid of text, the grid a table, and each column gets a meaning."""

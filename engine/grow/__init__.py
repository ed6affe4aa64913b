"""Split search and the growers."""

"""The one tree structure, and what can be done with any tree."""

"""The `tree-explorer` command: serve, fit and predict."""

from explorer.cli.command import main

__all__ = ["main"]

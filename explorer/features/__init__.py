"""One package for each page, holding its `page.py` with the panels and views that only it uses.

The pages do not import each other. Only `learn` borrows from the rest, for its lessons.
"""

# The command imports the engine in another thread. Waiting for the whole of it here keeps the two
# threads from each holding a module that the other needs.
import engine  # noqa: F401

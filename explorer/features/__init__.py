"""One file per page."""

# The command imports the engine in another thread. Waiting for the whole of it here keeps the two
# threads from each holding a module that the other needs.
import engine  # noqa: F401

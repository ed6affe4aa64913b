import gc

from engine.warmup import RARE_COLLECTIONS


def pytest_collection_finish():
    """The imported libraries are no garbage, and each full collection would walk them all."""
    gc.freeze()
    gc.set_threshold(RARE_COLLECTIONS)

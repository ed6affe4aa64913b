import gc

from engine.warmup import GC_THRESHOLD


def pytest_collection_finish():
    """The imported libraries are no garbage, and each full collection would walk them all."""
    gc.freeze()
    gc.set_threshold(GC_THRESHOLD)

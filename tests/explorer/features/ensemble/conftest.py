"""The fixture that keeps the Ensemble page's demonstrations quick."""

import pytest

from explorer.features.ensemble import diversity


@pytest.fixture
def small_demonstrations(monkeypatch):
    """Fit few and small models in the demonstrations, for tests that do not check their numbers."""
    monkeypatch.setattr(diversity, "RESAMPLES", 2)
    monkeypatch.setattr(diversity, "TREES_COMPARED", 3)
    for _, settings in diversity.REFITTED.values():
        if "n_estimators" in settings:
            monkeypatch.setitem(settings, "n_estimators", 3)

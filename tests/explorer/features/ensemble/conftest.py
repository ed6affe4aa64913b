"""The fixture that keeps sweeps of the Ensemble page's views quick."""

import pytest

from engine.models.stacking import MEMBER_PRESETS
from explorer.features.ensemble import diversity


@pytest.fixture
def small_presets(monkeypatch):
    """Shrink the fits whose size no setting controls: the demonstrations' and a stack's members."""
    monkeypatch.setattr(diversity, "RESAMPLES", 2)
    monkeypatch.setattr(diversity, "TREES_COMPARED", 3)
    refitted = [settings for _, settings in diversity.REFITTED.values()]
    for settings in [*refitted, *(preset.settings for preset in MEMBER_PRESETS.values())]:
        if "n_estimators" in settings:
            monkeypatch.setitem(settings, "n_estimators", 3)

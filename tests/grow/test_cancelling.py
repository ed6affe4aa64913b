"""Long parts of a fit on many levels return to Python, where the listener can end them."""

import traceback

import numpy as np
import pandas as pd
import pytest

import engine
from engine import progress


class Ended(Exception):
    pass


def postcodes(rows, levels, classes):
    rng = np.random.default_rng(0)
    codes = rng.integers(levels, size=rows)
    y = rng.normal(size=levels)[codes] + rng.normal(size=rows)
    if classes:
        y = np.searchsorted(np.quantile(y, np.arange(1, classes) / classes), y)
    return pd.DataFrame({"postcode": pd.Categorical(codes), "size": rng.normal(size=rows)}), y


@pytest.mark.parametrize(
    ("model", "table", "function"),
    [
        (engine.CHAIDClassifier(), (60_000, 20_000, 2), "merge_levels"),
        (engine.CHAIDRegressor(), (60_000, 20_000, 0), "merge_levels"),
        (engine.CHAIDRegressor(alpha_merge=1.0), (900, 211, 0), "count_groupings"),
        (engine.ID3Classifier(), (600, 200, 2), "split_samples"),
        (engine.C45Classifier(), (600, 100, 2), "candidates"),
        (engine.C45Classifier(), (600, 100, 2), "pessimistic"),
        (engine.CARTRegressor(cp=0.0), (600, 100, 0), "alphas_by_errors"),
        (engine.MARSRegressor(n_jobs=1), (600, 100, 0), "best_under"),
        (engine.MARSRegressor(n_jobs=1), (600, 100, 0), "elimination"),
    ],
    ids=str,
)
def test_the_listener_is_heard_within(model, table, function):
    def listen(_):
        if any(frame.f_code.co_name == function for frame, _ in traceback.walk_stack(None)):
            raise Ended

    with pytest.raises(Ended), progress.listening(listen):
        model.fit(*postcodes(*table))


def test_searches_of_subsets_count_as_work_between_reports():
    """So few rows would need one call of the kernel, but every subset of 16 levels is slow."""
    rng, shares = np.random.default_rng(0), []
    X = pd.DataFrame(rng.integers(16, size=(1500, 4)).astype(str))
    with progress.listening(shares.append):
        engine.CARTClassifier(max_depth=4).fit(X, rng.integers(40, size=len(X)))
    assert sum(share > 0.3 for share in shares) > 1


def test_a_checkpoint_repeats_the_last_share_unless_there_is_a_check():
    heard = []
    with progress.listening(heard.append), progress.portion(0.5, 1):
        progress.report(0.5)
        progress.checkpoint()
        with progress.checking(lambda: heard.append("check")):
            progress.checkpoint()
    assert heard == [0.75, 0.75, "check"]

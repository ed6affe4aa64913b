"""The heap, the exponential, the use of threads, and the cache of compiled kernels."""

import heapq
import os
import re
import shutil

import numba
import numpy as np
import pytest

from engine import XGBStyleRegressor
from engine.native import cache, threads
from engine.native.arrays import run_members
from engine.native.exponential import exp
from engine.native.heap import new_heap, pop, push
from tests.helpers import ROOT, run_python


def test_heap_equals_heapq():
    rng = np.random.default_rng(0)
    ours, theirs = new_heap(300), []
    for item in rng.permutation(300).tolist():
        key = float(rng.integers(20))
        push(ours, item, key)
        heapq.heappush(theirs, (key, item))
        if rng.random() < 0.4:
            assert pop(ours) == heapq.heappop(theirs)[1]
    assert [pop(ours) for _ in theirs] == [item for _, item in sorted(theirs)]


def test_run_members():
    assert run_members(np.array([7, 0, 2]), np.array([2, 0, 3])).tolist() == [7, 8, 2, 3, 4]


@pytest.mark.skipif(numba.config.NUMBA_NUM_THREADS < 2, reason="needs two cores")
def test_only_one_caller_holds_the_threads_even_after_an_error():
    with pytest.raises(KeyError), threads.claim(2) as first, threads.claim(2) as second:
        assert (first, second) == (2, 1)
        raise KeyError
    with threads.claim(2) as again:
        assert again == 2


SIMULTANEOUS_FITS = """
from concurrent.futures import ThreadPoolExecutor
import engine
from engine.native import threads
from tests.helpers import numeric_data

threads.MIN_SHARED_CELLS = 0
X, y = numeric_data(0, rows=30_000, classes=3, missing_share=0.05)
def fit(n_jobs):
    model = engine.LGBMStyleClassifier(n_estimators=8, n_jobs=n_jobs)
    return model.fit(X, y).predict_proba(X).tobytes()
alone = {fit(n_jobs) for n_jobs in (1, 2, 3, 4)}
with ThreadPoolExecutor(6) as pool:
    print(len(alone | set(pool.map(fit, [4] * 12))))
"""


def test_simultaneous_fits_agree_with_more_threads_than_cores():
    assert run_python(SIMULTANEOUS_FITS, NUMBA_NUM_THREADS="4").split() == ["1"]


FORKED_FITS = """
import multiprocessing, numpy as np

def fit(n_jobs):
    import engine
    from engine.native import threads
    threads.MIN_SHARED_CELLS = 0
    X = np.random.default_rng(0).normal(size=(30_000, 3))
    model = engine.XGBStyleRegressor(n_estimators=2, n_jobs=n_jobs).fit(X, X[:, 0])
    return model.predict(X).tobytes()

def in_child():
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply_async(fit, (2,)).get(120)

print(len({in_child(), fit(1), in_child(), fit(2), in_child()}))
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_fits_and_predicts_whatever_its_parent_did():
    XGBStyleRegressor(n_estimators=1).fit(np.eye(2), [0, 1]).predict(np.eye(2))  # compiled once
    assert run_python(FORKED_FITS, NUMBA_NUM_THREADS="2").split() == ["1"]


def test_cache_key_follows_a_callee_in_another_file_but_not_its_comments(tmp_path):
    copy = shutil.copytree(ROOT / "engine", tmp_path / "engine")
    before, source = cache.sources_digest(copy), copy / "native" / "heap.py"
    text = source.read_text("utf-8")
    source.write_text("# A comment.\n\n" + text.replace('"""', '"""Reworded. ', 1), "utf-8")
    assert cache.sources_digest(copy) == before
    source.write_text(text + "LIMIT = 2\n", "utf-8")
    assert cache.sources_digest(copy) != before


def test_every_kernel_lies_where_the_cache_key_looks():
    users = {
        path
        for path in (ROOT / "engine").rglob("*.py")
        if re.search(r"^@(kernel|helper|inline|slicer|in_blocks)$", path.read_text("utf-8"), re.M)
    }
    assert users <= set(cache.kernel_sources(ROOT / "engine"))
    assert {path.relative_to(ROOT).parts[1] for path in users} == set(cache.KERNEL_PACKAGES)


def test_unwritable_cache_folder_gives_way_to_a_private_one(tmp_path, monkeypatch):
    (tmp_path / "a file").touch()
    monkeypatch.setenv(cache.CACHE_VARIABLE, str(tmp_path / "a file" / "cache"))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    folder = cache.cache_folder.__wrapped__()
    assert folder.is_dir()
    assert folder.parent.parent == tmp_path


def test_the_exponential_is_within_two_last_bits():
    powers = np.append(np.random.default_rng(0).uniform(-700, 700, 2000), [0, -1e-300, 0.3466])
    np.testing.assert_array_max_ulp(np.array([exp(power) for power in powers]), np.exp(powers), 2)

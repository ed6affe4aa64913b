"""Results recorded from rpart, Weka, CHAID and earth, in `reference/`, with their tables."""

import hashlib
import json
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from tests.helpers import ROOT

FOLDER = Path(__file__).parent / "reference"


def names(program):
    found = sorted(path.stem for path in FOLDER.glob(f"{program}_*.json"))
    assert found
    return found


@cache
def load(name):
    """Return a recorded result with its X and y. Tests share them, and must not change them."""
    result = json.loads((FOLDER / f"{name}.json").read_text("utf-8"))
    path = ROOT / "sample_data" / result["data"]["file"]
    assert hashlib.sha256(path.read_bytes()).hexdigest() == result["data"]["sha256"]
    return result, *inputs(result, path)


def inputs(result, path):
    """Read the table with the columns, levels and rows that the recorded program was given."""
    frame, X = pd.read_csv(path, dtype=str).drop(result["data"].get("dropped_rows", [])), {}
    for about in result["data"]["predictors"]:
        values = frame[about["name"]]
        if about["kind"] == "number":
            X[about["name"]] = values.astype(float)
        else:
            is_ordinal = about.get("scale") == "ordinal"
            X[about["name"]] = pd.Categorical(values, about["levels"], ordered=is_ordinal)
    y = frame[result["data"]["target"]]
    return pd.DataFrame(X), y if result["data"].get("classes") else y.astype(float)


def class_counts(tree, node):
    return tree.value[node] * tree.nodes["weight"][node]


def children_of(result, node):
    return [child for child in result["nodes"] if child["parent"] == node["id"]]


def same_groups(ours, theirs):
    """Return whether two lists of leaf ids divide the rows alike."""
    return np.array_equal(pd.factorize(np.array(ours))[0], pd.factorize(np.array(theirs))[0])

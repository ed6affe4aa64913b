"""C4.5 against J48, and ID3 against Id3: every node, gain and prediction."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from engine import C45Classifier, ID3Classifier
from tests.parity import recorded


def check_nodes(model, result):
    tree, ours = model.tree_, {0: 0}
    assert (model.get_n_leaves(), len(tree)) == (result["leaves"], result["size"])
    for node in result["nodes"]:
        at = ours[node["id"]]
        assert tree.is_leaf[at] == node["leaf"]
        assert tree.nodes["rows"][at] == pytest.approx(node["n"], abs=1e-6)
        assert_allclose(recorded.class_counts(tree, at), node["class_counts"], atol=1e-6)
        if not node["leaf"]:
            rule, split = tree.split_rule(at), node["split"]
            assert model.schema_.columns[rule.column].name == split["variable"]
            assert rule.cuts == ((split["threshold"],) if "threshold" in split else None)
            ids = [child["id"] for child in recorded.children_of(result, node)]
            ours |= dict(zip(ids, tree.children(at), strict=True))
    return ours


def check_j48(result, X, y):
    settings = result["settings"]
    model = C45Classifier(
        prune=settings["pruned"],
        confidence=settings["confidence"] or 0.25,
        subtree_raising=settings["subtree_raising"],
        min_samples_leaf=settings["min_per_branch"],
    ).fit(X, y)
    ours = check_nodes(model, result)
    assert_allclose(model.predict_proba(X), result["probabilities"], atol=1e-6)
    assert model.predict(X).tolist() == result["predictions"]
    return model, ours


@pytest.mark.parametrize("name", recorded.names("j48"))
def test_j48(name):
    result, X, y = recorded.load(name)
    model, ours = check_j48(result, X, y)
    rivals = model.rival_splits(X, y).set_index("column")
    for theirs in result["root_candidates"]:
        if not theirs["usable"]:
            assert not rivals["eligible"].get(theirs["variable"], False)
            continue
        rival = rivals.loc[theirs["variable"]]
        assert rival["score"] == pytest.approx(theirs["gain_ratio"])
        assert rival["thresholds"] == ((theirs["threshold"],) if "threshold" in theirs else None)
    if not model.subtree_raising:  # a raised split keeps the figures of the rows it once had
        inner = [node for node in result["nodes"] if not node["leaf"]]
        for node in inner[:40]:
            best = model.rival_splits(X, y, node=ours[node["id"]]).iloc[0]
            assert best["score"] == pytest.approx(node["split"]["gain_ratio"])


def check_id3(result, X, y):
    model = ID3Classifier().fit(X, y)
    ours, tree = check_nodes(model, result), model.tree_
    for node in result["nodes"]:
        at = ours[node["id"]]
        if not node["leaf"]:
            assert tree.nodes["gain"][at] / node["n"] == pytest.approx(node["split"]["gain"])
        elif node["prediction"] is None:
            assert np.array_equal(tree.value[at], tree.value[tree.nodes["parent"][at]])
    assert_allclose(model.predict_proba(X), result["probabilities"], atol=1e-6)
    assert model.predict(X).tolist() == result["predictions"]
    return model


@pytest.mark.parametrize("name", recorded.names("id3"))
def test_id3(name):
    result, X, y = recorded.load(name)
    gains = check_id3(result, X, y).rival_splits(X, y).set_index("column")["score"]
    expected = {theirs["variable"]: theirs["gain"] for theirs in result["root_candidates"]}
    assert gains.to_dict() == pytest.approx(expected)

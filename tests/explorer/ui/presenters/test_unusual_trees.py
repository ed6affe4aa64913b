"""Trees that are easy to draw wrongly: weighted, with many classes, or with empty branches."""

import io
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from plotly.colors import hex_to_rgb

import engine
from engine.export.spreadsheet import csv_bytes
from engine.inspection.node_details import NodeDetails
from engine.problem.building import build_problem
from engine.problem.pitfalls import informative_missing_column
from engine.problem.problem import fit_model
from engine.problem.task_spec import TaskSpec
from engine.render.wording import STOP_REASONS
from engine.tree.structure import StopReason
from explorer.ui.presenters import node_export, node_text
from explorer.ui.presenters.tree_presenter import growth_presenter
from tests.helpers import read, sample_problem, single_trees


def presenter_of(model, columns, **task_spec):
    return growth_presenter(
        fit_model(build_problem(read(pd.DataFrame(columns)), TaskSpec("y", **task_spec)), model)
    )


def scene_of(presenter):
    return presenter.stage["panes"][0]["scene"]


def details_of(presenter, node):
    return NodeDetails(
        presenter.context.fit, presenter.context.tree, presenter.context.assignments, node
    )


def test_with_class_weights_a_node_of_ten_rows_says_ten_rows():
    rare = np.arange(200) < 20
    columns = {"x": np.where(rare, "a", "b"), "y": np.where(rare, "rare", "common")}
    presenter = presenter_of(engine.CARTClassifier(), columns, balanced=True, held_out_share=0.5)
    (at,) = [
        at
        for at, card in enumerate(scene_of(presenter)["nodes"])
        if at and card["figure"] == "100%"
    ]
    card = scene_of(presenter)["nodes"][at]
    assert card["rows"] == 10
    assert card["detail"].startswith("Weight 50.")
    assert node_text.rate_table(details_of(presenter, at))[1][:2] == ["Training", "10"]
    assert "weigh 50." in node_text.weight_note(details_of(presenter, at))


def class_is_missingness(values):
    """Return a table in which the class says whether x is missing."""
    empty = np.arange(len(values)) % 3 == 0
    return {"x": pd.Series(values).mask(empty), "y": np.where(empty, "yes", "no")}


@pytest.mark.parametrize(
    "model",
    [
        m
        for m in single_trees(True)
        if getattr(m, "missing", "") != "impute" and "C45" not in repr(m)
    ],
    ids=repr,
)
def test_a_column_that_predicts_only_by_being_missing(model):
    values = [2.5] * 90 if "ID3" in repr(model) else np.linspace(0, 9, 90)
    presenter = presenter_of(model, class_is_missingness(values), used=(("x", True),))
    edges = [card["edge"][:2] for card in scene_of(presenter)["nodes"][1:]]
    assert edges == [("x:", "present"), ("x:", "missing")]


@pytest.mark.parametrize("model", [engine.C45Classifier(), engine.CARTClassifier()], ids=repr)
def test_informative_missing_values_are_pointed_out_if_the_tree_ignores_them(model):
    noise = np.random.default_rng(0).normal(size=90).round(2)
    assert (
        informative_missing_column(
            presenter_of(model, {"noise": noise} | class_is_missingness(noise[::-1])).context.fit
        )
        == 1
    )
    assert (
        informative_missing_column(
            fit_model(sample_problem("credit"), model.set_params(max_depth=1))
        )
        is None
    )


def test_nineteen_classes_have_colours_apart_and_names_on_their_cards():
    codes = np.arange(950) % 19
    scene = scene_of(
        presenter_of(engine.CARTClassifier(), {"x": codes, "y": [f"kind {c}" for c in codes]})
    )
    colors = np.array([hex_to_rgb(color) for _, color in scene["legend"]["keys"]])
    assert len(colors) == len({card["title"] for card in scene["nodes"] if card["stop"]}) == 19
    assert min(np.linalg.norm(a - b) for a, b in combinations(colors, 2)) > 40


def test_a_branch_with_no_rows_draws_and_predicts():
    rows = [("p", "a", "yes"), ("p", "b", "no"), ("p", "b", "no")] + [
        ("q", c, "yes") for c in "abcbb"
    ]
    presenter = presenter_of(
        engine.ID3Classifier(), dict(zip("uvy", np.transpose(rows * 12), strict=True))
    )
    (empty,) = [card for card in scene_of(presenter)["nodes"] if not card["rows"]]
    assert empty["rule"] == "v is c"
    assert empty["detail"].endswith("Predicts “no”")
    assert scene_of(presenter)["reasons"][empty["stop"]] == STOP_REASONS[StopReason.NO_ROWS]
    probabilities = presenter.context.fit.model.predict_proba(
        pd.DataFrame({"u": ["p"], "v": ["c"]})
    )
    assert probabilities[0] == pytest.approx([2 / 3, 1 / 3], abs=0.1)
    assert presenter.picture((0, 1))["patches"]


def test_downloaded_rows_are_the_nodes_and_text_stays_text():
    texts = ["=1+1", "+SUM(A1)", "-x", "@a", 'année, "b"']
    columns = {"=id": np.arange(60) - 5, "part": texts * 12, "y": np.arange(60) >= 20}
    presenter = presenter_of(engine.CARTClassifier(), columns, used=(("=id", True),))
    content = csv_bytes(node_export.node_rows(details_of(presenter, 1), pd.DataFrame(columns)))
    saved = pd.read_csv(io.BytesIO(content))
    assert list(saved) == ["part_", "y", "'=id", "part"]
    assert saved["'=id"].tolist() == list(range(-5, len(saved) - 5))
    assert len(saved) in (19, 20, 21)
    assert saved["part"][:5].tolist() == ["'=1+1", "'+SUM(A1)", "'-x", "'@a", texts[-1]]
    assert set(saved["part_"]) == {"training", "held out"}

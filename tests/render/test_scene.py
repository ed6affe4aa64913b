"""What the cards, the edges and the headline of a tree say."""

import re

import numpy as np
import pandas as pd
import pytest
from plotly.colors import hex_to_rgb

import engine
from engine.problem.problem import fit_model
from engine.render import palette
from engine.render.names import short_names
from engine.render.tree_growth import growth_animation
from engine.tree.routing import leaves_of
from tests.helpers import follow_by_hand, mixed_problem, problem_of, rows_through, sample_problem


def growth_of(problem, model=None, **settings):
    kind = engine.CARTClassifier if problem.classes else engine.CARTRegressor
    return growth_animation(fit_model(problem, model or kind(**settings)))


def scene_of(growth):
    return growth.stage["panes"][0]["scene"]


def stump_edges(levels, chosen):
    x = np.tile(levels, 20)
    problem = problem_of({"x": x, "y": np.where(np.isin(x, chosen), "yes", "no")})
    nodes = scene_of(growth_of(problem, max_depth=1))["nodes"][1:]
    return {node["figure"]: " ".join(node["edge"]) for node in nodes}


def test_cards_and_headline_give_the_positive_class_even_where_it_is_not_predicted():
    problem = sample_problem("titanic")
    growth = growth_of(problem, max_depth=1)
    rows = problem.inputs[problem.in_training]
    survived = pd.Series(problem.target[problem.in_training] == problem.classes.index("survived"))
    rates = survived.groupby(rows["sex"].to_numpy()).mean().map("{:.0%}".format)
    scene = scene_of(growth)
    assert [(node["edge"], node["figure"], node["title"]) for node in scene["nodes"][1:]] == [
        (("sex:", sex), rates[sex], "survived") for sex in ("male", "female")
    ]
    assert growth.headline["title"] == "The first split is on sex"
    assert growth.headline["sentence"] == "20% of male rows and 73% of female rows are “survived”."
    assert [face["title"] for face in scene["classView"]["faces"]] == ["died", "died", "survived"]


@pytest.mark.parametrize("rare", ["a", "z"])
def test_on_a_rare_class_the_best_segment_is_orange_and_the_worst_blue(rare):
    n = np.arange(6000)
    is_rare = n // 3 % 200 < np.array([0, 3, 16])[n % 3]
    problem = problem_of({"group": n % 3, "y": np.where(is_rare, rare, "m")})
    scene = scene_of(growth_of(problem))
    leaves = [node for node in scene["nodes"] if node["stop"]]
    assert {face["title"] for face in scene["classView"]["faces"]} == {"m"}
    assert len({node["figure"] for node in leaves}) == 3
    leaves.sort(key=lambda node: float(node["figure"][:-1]))
    worst, _, best = (hex_to_rgb(palette.on_white(scene["colors"][n["color"]])) for n in leaves)
    assert worst[2] - worst[0] > 80
    assert best[0] - best[2] > 200
    assert palette.on_white(scene["colors"][scene["nodes"][0]["color"]]) == "#ffffff"
    assert hex_to_rgb(dict(scene["classView"]["legend"]["keys"])[rare]) == best


def test_means_are_coloured_by_their_side_of_the_average():
    growth = growth_of(mixed_problem(0, 0), max_depth=4)
    scene, means = scene_of(growth), growth.context.tree.value[:, 0]
    shades = np.array([node["color"] for node in scene["nodes"]]) - len(scene["colors"]) // 2
    assert (np.diff(shades[np.argsort(means)]) >= 0).all()
    assert (shades[0], np.abs(shades).max()) == (0, len(scene["colors"]) // 2)
    assert scene["legend"]["middle"] == f"average {scene['nodes'][0]['figure']}"


def test_with_more_classes_the_headline_names_the_classes_on_the_cards():
    growth = growth_of(sample_problem("penguins"), max_depth=1)
    _, left, right = scene_of(growth)["nodes"]
    assert re.findall(r"(\d+%).*? are “(\w+)”", growth.headline["sentence"]) == [
        (left["figure"], "Adelie"),
        (right["figure"], "Gentoo"),
    ]
    assert (left["title"], right["title"]) == ("Adelie", "Gentoo")


@pytest.mark.parametrize(
    ("levels", "chosen", "listed"),
    [
        ("admin clerk manager retired student", "student retired", "retired or student"),
        (
            "jan feb mar apr may jun jul aug sep oct nov dec",
            "dec mar oct sep",
            "mar, sep, oct or dec",
        ),
        ("Mon Tue Wed Thu Fri Sat Sun", "Fri Mon Wed", "Mon, Wed or Fri"),
    ],
)
def test_edges_list_the_shorter_side_in_calendar_order(levels, chosen, listed):
    edges = stump_edges(levels.split(), chosen.split())
    assert edges == {"100%": f"x: {listed}", "0%": f"x: not {listed}"}


@pytest.mark.parametrize("seed", range(4))
def test_following_the_labels_on_the_edges_leads_where_the_model_does(seed):
    rng = np.random.default_rng(seed)
    towns, size = rng.integers(0, 9, 600), rng.integers(0, 30, 600)
    y = rng.normal(size=9)[towns] + rng.normal(size=9)[towns] * (size > 12)
    problem = problem_of({"town": [f"t{n}" for n in towns], "size": size, "y": y})
    growth = growth_of(problem, max_depth=5, missing="learn")
    tree, X = growth.context.tree, problem.inputs
    leaves = leaves_of(tree, growth.context.fit.features)
    reached = [np.ones(len(X), bool)]
    labels = []
    for at, node in enumerate(scene_of(growth)["nodes"][1:], 1):
        labels.append(" ".join(node["edge"]).replace(":", " is"))
        reached.append(reached[node["parent"]] & follow_by_hand(X, labels[-1]))
        assert np.flatnonzero(reached[at]).tolist() == rows_through(tree, leaves, at).tolist()
    assert any(" not " in label for label in labels)


@pytest.mark.parametrize("seed", range(20))
def test_different_names_are_never_shortened_to_the_same_text(seed):
    rng = np.random.default_rng(seed)
    parts = ["Customer survey ", "a", "b", " 1", " 10", "…", "about delivery", " "]
    names = ["".join(rng.choice(parts, rng.integers(1, 9))) for _ in range(200)]
    short = short_names(names, 18)
    assert len(set(short)) == len(set(names)) == len(set(zip(names, short, strict=True)))
    assert all(text == name for name, text in zip(names, short, strict=True) if len(name) <= 18)


def test_long_columns_levels_and_classes_keep_the_part_that_differs():
    n = np.arange(800)
    column = "Customer satisfaction survey question {} about the delivery".format
    level = "Regional distribution centre number {} of the northern area".format
    name = "Consumer electronics and accessories family {:02} (discontinued)".format
    columns = {column(12): list(map(level, n % 2)), column(13): n // 2 % 2}
    growth = growth_of(problem_of(columns | {"y": list(map(name, n % 4))}))
    scene = scene_of(growth)
    assert len({node["edge"][0].rstrip(":") for node in scene["nodes"][1:]}) == 2
    assert len({node["edge"] for node in scene["nodes"][1:]}) == 4
    assert scene["shortTitles"][name(2)] == "Consumer…02 (discontinu…"
    assert len(set(re.findall("“.*?”", growth.headline["sentence"]))) == 2


@pytest.mark.parametrize("missing", ["surrogate", "learn", "spread"])
@pytest.mark.parametrize(("every", "has_words"), [(3, True), (50, False)])
def test_missing_values_get_words_only_if_they_are_many(missing, every, has_words):
    n = np.arange(600)
    columns = {"x": np.where(n % every, n % 20, np.nan), "z": n % 20 + n % 7 * 2, "y": n % 20 > 14}
    if missing == "learn":
        columns["y"] = columns["y"] | (n % every == 0)
    problem = problem_of(columns)
    growth = growth_of(problem, max_depth=1, missing=missing)
    assert growth.context.column_name(0) == "x"
    count = problem.inputs["x"][problem.in_training].isna().sum()
    notes = [node["missing"] for node in scene_of(growth)["nodes"] if "missing" in node]
    assert len(notes) == (1 if missing == "learn" else 2)
    assert all(one["marked"] for one in notes)
    assert any(one["words"] for one in notes) == has_words
    told = re.findall(r"missing in ([\d.]+) training", " ".join(one["note"] for one in notes))
    assert sum(map(float, told)) == pytest.approx(count, abs=0.11)

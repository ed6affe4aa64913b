"""Pictures stand alone, say what the model says, and have no overlapping parts."""

import re
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import engine
from engine.export.picture import model_picture
from engine.inspection.segments import segment_numbers
from engine.problem.problem import fit_model
from engine.render.static.downloads import stage_svg
from engine.render.static.drawing import line_height, line_width
from engine.render.tree_growth import growth_animation
from tests.export import zoo
from tests.helpers import mixed_data, sample_problem

SVG = "{http://www.w3.org/2000/svg}"


def texts_of(svg):
    return ["".join(text.itertext()) for text in ElementTree.fromstring(svg).iter(f"{SVG}text")]


def text_box(text):
    width = line_width(text.line)
    left = text.x - width * {"start": 0, "middle": 0.5, "end": 1}[text.anchor]
    return left, text.y + 4 - line_height(text.line), left + width, text.y + 4


def overlap(a, b):
    return min(a[2], b[2]) - max(a[0], b[0]) > 0.01 and min(a[3], b[3]) - max(a[1], b[1]) > 0.01


def corners(box):
    return box.x, box.y, box.x + box.width, box.y + box.height


def words_on(drawing, box):
    touching = (text for text in drawing.texts if overlap(text_box(text), corners(box)))
    return [" ".join(span.text for span in text.line) for text in touching]


@pytest.mark.parametrize("leaves", [1, 7, 40])
@pytest.mark.parametrize("classes", [0, 2, 4])
def test_every_node_is_drawn_clear_of_the_others_and_leaves_have_their_segments(classes, leaves):
    X, y = mixed_data(leaves, 400, classes)
    X = X.rename(columns={"town": "The town in which the customer lived when the order was placed"})
    kind = engine.CARTClassifier if classes else engine.CARTRegressor
    model = kind(max_leaf_nodes=leaves) if leaves > 1 else kind(min_samples_split=999)
    tree = model.fit(X, y).tree_
    drawing = model_picture(model)
    cards = {box.node: box for box in drawing.boxes if box.node is not None}
    assert (tree.leaf_count, sorted(cards)) == (leaves, list(range(len(tree))))
    boxes = list(map(text_box, drawing.texts))
    for group in (boxes, list(map(corners, cards.values()))):
        assert not any(overlap(a, b) for a, b in combinations(group, 2))
        assert np.min(group) >= 0
        assert (np.max(group, axis=0)[2:] <= (drawing.width, drawing.height)).all()
    assert min(span.size for text in drawing.texts for span in text.line) >= 11
    counts = np.bincount(model.apply(X), minlength=len(tree))
    for leaf in np.flatnonzero(tree.is_leaf):
        _, rows, segment = words_on(drawing, cards[leaf])
        assert (int(rows.split()[0]), int(segment)) == (counts[leaf], segment_numbers(tree)[leaf])


def test_a_picture_has_a_title_a_key_whole_names_and_a_white_ground():
    column = "Customer satisfaction survey question 12 about the delivery"
    levels = [f"Regional distribution centre number {n} of the northern area" for n in (1, 2)]
    names = [f"Consumer electronics and accessories family {n} (discontinued)" for n in "AB"]
    model = engine.CARTClassifier().fit(pd.DataFrame({column: levels * 4}), names * 4)
    svg = engine.to_svg(model, target="product", positive=names[0])
    text = " ".join(texts_of(svg))
    assert texts_of(svg)[0] == "Decision tree for product"
    assert f"Share of “{names[0]}” in training rows 0% average 50% 100%" in text
    assert all(f"{column}: {level}" in text for level in levels)
    assert "…" not in text
    root = ElementTree.fromstring(svg)
    ground = root.find(f"{SVG}rect").attrib
    assert [ground[name] for name in ("fill", "width", "height")] == [
        "#ffffff",
        root.get("width"),
        root.get("height"),
    ]


def test_users_text_stays_text():
    name = '<script>alert("&")</script>\x01'
    X = pd.DataFrame({name: ["<b>", "]]>"] * 3})
    svg = engine.to_svg(engine.CARTClassifier().fit(X, ["<i>", "&amp;"] * 3), target=name)
    tags = {element.tag.removeprefix(SVG) for element in ElementTree.fromstring(svg).iter()}
    assert tags == {"svg", "title", "rect", "path", "text", "tspan"}
    assert texts_of(svg)[0] == f"Decision tree for {name[:-1]}\ufffd"


@pytest.mark.parametrize(("name", "classes"), zoo.CASES)
def test_every_model_is_drawn_or_refused_by_name(name, classes):
    model = zoo.fitted(name, classes)
    title = type(model).__name__
    if name == "stack":
        with pytest.raises(engine.InputError, match=f"{title} combines other models"):
            engine.to_svg(model)
    elif name in ("mars", "linear", "gblinear"):
        terms = [text for text in texts_of(engine.to_svg(model)) if re.match("[+−] ", text)]
        assert len(terms) == model.formula().hinges.coefficients.size
        with pytest.raises(engine.InputError, match="has no trees"):
            engine.to_svg(model, tree=0)
    else:
        members = model.formula().members
        last = len(members) - 1
        subtitle = texts_of(engine.to_svg(model, tree=last))[1]
        assert re.match(f"{title}.* {members[last].tree.leaf_count} lea", subtitle)
        for wrong in (last + 1, -1, True, "0", *([None] if last else [])):
            with pytest.raises(engine.InputError, match=f"This {title} has {last + 1} tree"):
                engine.to_svg(model, tree=wrong)


def test_an_unknown_class_and_a_huge_tree_are_refused():
    with pytest.raises(engine.InputError, match="`positive` is “c”, but the classes are “a”, “b”"):
        engine.to_svg(engine.CARTClassifier().fit([[1], [2]], ["a", "b"]), positive="c")
    x = np.arange(2001.0)
    with pytest.raises(engine.InputError, match="2,000 leaves, and this tree has 2,001"):
        engine.to_svg(engine.CARTRegressor().fit(x[:, None], x))


@pytest.fixture(scope="module")
def stage():
    fitted = fit_model(sample_problem("titanic"), engine.CARTClassifier(max_depth=3))
    return growth_animation(fitted).stage


def test_a_download_shows_the_step_the_view_and_the_folds_that_were_chosen(stage):
    def segments(texts):
        return [int(text) for text in texts if text.isdigit()][1:]  # the first is in the key

    early = texts_of(stage_svg(stage, {"step": 1}))
    assert early[:2] == ["Decision tree for outcome", "split 1 of 7 · 2 leaves"]
    assert "20% survived" in early
    assert "Segment number" not in early
    assert "80% died" in texts_of(stage_svg(stage, {"step": 1, "showsClasses": True}))
    assert segments(texts_of(stage_svg(stage, {"step": 7}))) == list(range(1, 9))
    folded = texts_of(stage_svg(stage, {"step": 7, "folded": [1]}))
    assert "4 leaves not shown" in folded
    assert segments(folded) == [5, 6, 7, 8]


@pytest.mark.parametrize("request_", [{}, {"step": 8}, {"step": "1"}, {"step": 1, "pane": -1}])
def test_a_request_for_no_such_tree_is_refused(stage, request_):
    with pytest.raises(engine.InputError, match="The tree has changed"):
        stage_svg(stage, request_)

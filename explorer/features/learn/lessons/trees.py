"""What a tree is."""

import numpy as np

from engine.inspection.surrogate_tree import SurrogateTree
from engine.problem.problem import Problem
from engine.render.wording import cell_text, counted, quoted
from engine.tree.routing import leaves_of
from explorer.features.apply.row_views import row_study
from explorer.features.learn import slide_views
from explorer.features.learn.structure import Lesson, LessonStep, Quiz, Slide, StepControl, anything
from explorer.ui.presenters.tree_presenter import growth_presenter


def _parts(problem: Problem, _: None) -> Slide:
    fitted = slide_views.cart(problem, max_depth=2, missing="learn")
    tree, columns = fitted.model.tree_, fitted.model.schema_.columns
    asks = (
        f"asks about {quoted(columns[tree.split_column(0)].name)}"
        if len(tree) > 1
        else "finds nothing to ask"
    )
    text = (
        f"A tree predicts {quoted(problem.target_name)} by asking one question after another. Its "
        f"root holds {counted(tree.nodes['rows'][0], 'row')} and {asks}. It has "
        f"{counted(len(tree) - tree.leaf_count, 'decision node')}, and ends in "
        f"{counted(tree.leaf_count, 'leaf', 'leaves')}."
    )
    picture = slide_views.still(
        [slide_views.tree_pane(fitted)],
        "Each card",
        "shows its prediction and its rows. An edge is as wide as the rows on it.",
    )
    return Slide(picture, text, "Click a leaf to light the questions that lead to it.")


def _growing(problem: Problem, depth: int) -> Slide:
    fitted = slide_views.cart(problem, max_depth=depth, min_samples_leaf=0.01, missing="learn")
    answer = "the commonest class" if problem.classes else "the mean"
    text = (
        f"The tree grows one split at a time, and each leaf predicts {answer} of its rows. With a "
        f"depth of {depth} it has {counted(fitted.model.get_n_leaves(), 'leaf', 'leaves')}, and "
        f"its {slide_views.measure(problem)} on held-out rows is {slide_views.held_out(fitted)}."
    )
    return Slide(
        slide_views.playing(growth_presenter(fitted)), text, "Press Play, then change the depth."
    )


def _following(problem: Problem, number: int) -> Slide:
    fitted = slide_views.cart(problem, max_depth=2, missing="learn")
    rows, tree, columns = problem.held_out_rows, fitted.model.tree_, fitted.model.schema_.columns
    row = int(np.random.default_rng(0).permutation(rows)[(number - 1) % len(rows)])
    features = fitted.features[[row]]
    lit = row_study(
        fitted, SurrogateTree(fitted, None), features, problem.positive, "", problem.target[row]
    )
    asked = dict.fromkeys(tree.split_column(tree.split_order).tolist())
    values = ", ".join(
        f"{columns[at].name}: {cell_text(columns[at], features[0, at])}" for at in asked
    )
    leaf, faces = (
        int(leaves_of(tree, fitted.model.encode(problem.inputs.iloc[[row]]))[0]),
        lit.stage["panes"][0]["scene"]["nodes"],
    )
    leaves = np.flatnonzero(tree.is_leaf).tolist()
    _, rule = lit.stage["captions"][0]
    question = Quiz(
        slide_views.still([slide_views.tree_pane(fitted)], "The row:", values),
        f"Here is a row that the tree has never seen. {values}.",
        "At which leaf does it end?",
        [
            f"{faces[at]['title']} {faces[at]['figure']}, {counted(faces[at]['rows'], 'row')}"
            for at in leaves
        ],
        leaves.index(leaf),
        f"Its way down is: {rule}",
    )
    text = (
        "A row starts at the root and takes one edge at each node, so it reaches exactly one "
        f"leaf. It was asked {counted(int(tree.nodes['depth'][leaf]), 'question')}, and its other "
        "columns played no part."
    )
    picture = slide_views.still(lit.stage["panes"], "The row:", values, lit.headline["scores"])
    return Slide(picture, text, "Pick another row, and follow it with your finger first.", question)


LESSON = Lesson(
    "What a tree is",
    [
        LessonStep(
            "Questions, then an answer",
            "titanic",
            _parts,
            ("Root", "Decision node", "Leaf"),
            suits=anything,
        ),
        LessonStep(
            "It grows split by split",
            "titanic",
            _growing,
            ("Depth", "Held-out rows"),
            StepControl("Depth", range(1, 6), 3),
            anything,
        ),
        LessonStep(
            "Following a row",
            "titanic",
            _following,
            (),
            StepControl("Row", range(1, 13), 1),
            anything,
        ),
    ],
    "Grow",
    "titanic",
    {"model": "cart"},
)

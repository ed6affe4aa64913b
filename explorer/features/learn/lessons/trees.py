"""The lesson on what a tree is: its parts, its growth, and the path of one row."""

import numpy as np

from engine.data.reading.notes import quote
from engine.inspection.surrogate_tree import SurrogateTree
from engine.problem.problem import Problem
from engine.render import views
from engine.render.wording import cell_text, counted
from engine.tree.routing import leaves_of
from explorer.features.apply.row_views import row_path_view
from explorer.features.learn import slide_views
from explorer.features.learn.structure import (
    Lesson,
    LessonStep,
    Quiz,
    Slide,
    StepControl,
    any_table,
)
from explorer.ui.presenters.tree_presenter import growth_presenter


def _parts_of_a_tree(problem: Problem, _: None) -> Slide:
    """Name the root, the decision nodes and the leaves of a small tree."""
    fitted = slide_views.fit_cart(problem, max_depth=2, missing="learn")
    tree, columns = fitted.model.tree_, fitted.model.schema_.columns
    asks = (
        f"asks about {quote(columns[tree.split_column(0)].name)}"
        if len(tree) > 1
        else "has no useful question to ask"
    )
    text = (
        f"A tree predicts {quote(problem.target_name)} by asking one question after another. Its "
        f"root holds {counted(tree.nodes['rows'][0], 'row')} and {asks}. It has "
        f"{counted(len(tree) - tree.leaf_count, 'decision node')}, and ends in "
        f"{counted(tree.leaf_count, 'leaf', 'leaves')}."
    )
    picture = slide_views.still_slide(
        [slide_views.tree_pane(fitted)],
        "Each card",
        "is a group of rows. The wider a line is, the more rows follow it.",
    )
    return Slide(picture, text, "Click a leaf to highlight the path that leads to it.")


def _growing(problem: Problem, depth: int) -> Slide:
    """Grow a tree split by split, to the chosen depth."""
    fitted = slide_views.fit_cart(problem, max_depth=depth, min_samples_leaf=0.01, missing="learn")
    answer = "the most common class" if problem.classes else "the mean"
    text = (
        f"The tree grows one split at a time, and each leaf predicts {answer} of its rows. With a "
        f"depth of {depth} it has {counted(fitted.model.get_n_leaves(), 'leaf', 'leaves')}, and "
        f"its {slide_views.score_name(problem)} on held-out rows is "
        f"{slide_views.held_out_score(fitted)}."
    )
    return Slide(
        slide_views.with_panes(growth_presenter(fitted)), text, "Press Play, then change the depth."
    )


def _following_a_row(problem: Problem, number: int) -> Slide:
    """Ask which leaf a held-out row reaches, and then show its path."""
    fitted = slide_views.fit_cart(problem, max_depth=2, missing="learn")
    tree, columns = fitted.model.tree_, fitted.model.schema_.columns
    rows = problem.held_out_rows
    row = int(np.random.default_rng(0).permutation(rows)[(number - 1) % len(rows)])
    features = fitted.features[[row]]
    path_view = row_path_view(
        fitted, SurrogateTree(fitted, None), features, problem.positive, "", problem.target[row]
    )
    asked = dict.fromkeys(tree.split_column(tree.split_order).tolist())
    values = ", ".join(
        f"{columns[at].name}: {cell_text(columns[at], features[0, at])}" for at in asked
    )
    leaf = int(leaves_of(tree, fitted.model.encode(problem.inputs.iloc[[row]]))[0])
    panes = views.canvas_panes(path_view.stage)
    scene = panes[0]["scene"]
    cards = scene["nodes"]
    face = "{title} {figure}" if scene["titleFirst"] else "{figure} {title}"
    leaves = np.flatnonzero(tree.is_leaf).tolist()
    _, rule = views.as_stage(path_view.stage)["captions"][0]
    quiz = Quiz(
        slide_views.still_slide([slide_views.tree_pane(fitted)], "The row:", values),
        f"Here is a row that the tree has never seen ({values}).",
        "Which leaf does it reach?",
        [f"{face.format_map(cards[at])}, {counted(cards[at]['rows'], 'row')}" for at in leaves],
        leaves.index(leaf),
        f"Its path is: {rule}",
    )
    text = (
        "A row starts at the root and follows one branch at each node, so it reaches exactly one "
        f"leaf. This row was asked {counted(int(tree.nodes['depth'][leaf]), 'question')}, and its "
        "other columns played no part."
    )
    picture = slide_views.still_slide(panes, "The row:", values, path_view.headline["scores"])
    return Slide(
        picture, text, "Pick another row, and check each question against its values.", quiz
    )


LESSON = Lesson(
    "What a tree is",
    [
        LessonStep(
            "Questions, then an answer",
            "titanic",
            _parts_of_a_tree,
            ("Root", "Decision node", "Leaf"),
            suits=any_table,
        ),
        LessonStep(
            "It grows split by split",
            "titanic",
            _growing,
            ("Depth", "Held-out rows"),
            StepControl("Depth", range(1, 6), 3),
            any_table,
        ),
        LessonStep(
            "Following a row",
            "titanic",
            _following_a_row,
            (),
            StepControl("Row", range(1, 13), 1),
            any_table,
        ),
    ],
    "Grow",
    "titanic",
    {"model": "cart"},
)

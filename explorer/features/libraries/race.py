"""Shows a level-wise and a leaf-wise tree growing side by side, on one playback."""

from dataclasses import replace

import numpy as np

from engine.data.reading.notes import quote
from engine.native.arrays import Floats
from engine.render import palette, views
from engine.render.cards import ColorScale, class_cards, mean_cards, rate_cards
from engine.render.phrasing import Phrasing
from engine.render.scene import tree_scene
from engine.render.tree_context import value_range
from engine.render.view_types import CanvasPane, LeafQueue, Score
from engine.render.views import AnimatedView
from engine.render.wording import counted, isolated, number
from explorer.features.libraries.race_trees import Race, RaceTree
from explorer.ui.presenters import chart_views
from explorer.ui.presenters.boosting_presenter import member_cards
from explorer.ui.presenters.static_view import relative_change_text

_MOST_QUEUED = 4


def race_view(race: Race, colors: list[str] | None = None) -> AnimatedView:
    """Show both trees split by split, with their losses.

    `colors` are those of the two classes, if they are not the usual ones.
    """
    problem = race.level_wise.fit.problem
    trees = {
        "level-wise": (race.level_wise, "XGBoost’s default", palette.SECOND_ACCENT),
        "leaf-wise": (race.leaf_wise, "LightGBM’s way", palette.ACCENT),
    }
    last = max(race.level_wise.timeline.last, race.leaf_wise.timeline.last)
    leaves = np.arange(1, last + 2)

    def padded(values: Floats) -> Floats:
        """Repeat the last value for a tree that ran out of splits before the other."""
        return np.pad(values, (0, last + 1 - len(values)), mode="edge")

    panes = []
    lines = []
    shown_scores: list[Score] = []
    loss_name = views.loss_name(problem)
    for name, (grown, subtitle, color) in trees.items():
        panes.append(
            _pane(grown, colors, race)
            | {"title": name.capitalize(), "subtitle": subtitle, "color": color}
        )
        loss = grown.scores.loss
        lines.append(chart_views.series(f"{name} held-out", padded(loss.held_out), color))
        lines.append(
            chart_views.series(f"{name} training", padded(loss.training), color, dashed=True)
        )
        values = list(map(number, padded(loss.held_out).tolist()))
        help = f"The {name} tree’s {loss_name} on held-out rows. Lower is better."
        shown_scores.append({"label": f"{name} held-out", "values": values, "help": help})
    help = f"The held-out {loss_name} of giving every row the same prediction."
    shown_scores.append({"label": "with no split", "values": values[:1], "help": help})
    shown_scores.append(views.count_score("leaves", leaves))

    captions = [
        ("The root.", f"Both are fitted to the same gradients, those of round {race.number}.")
    ]
    for step in range(1, last + 1):
        level = _describe_split(race.level_wise, step)
        leaf = _describe_split(race.leaf_wise, step)
        text = f"Each {level}." if level == leaf else f"Level-wise {level}. Leaf-wise {leaf}."
        captions.append((f"Split {step}.", text))
    marks = [f"split {step} of {last}" for step in range(last + 1)]
    chart = chart_views.loss_curves(problem, "leaves", leaves, lines, wide=True)
    return AnimatedView(
        views.playback(leaves, last, even=True),
        views.headline(*_finding(race), shown_scores),
        views.stage(panes, captions, marks, verb="Play", aside=chart),
    )


def _predictions(grown: RaceTree) -> Floats:
    """Return what the model would predict at each node, after only this tree."""
    ensemble = grown.fit.model.ensemble_
    return ensemble.loss.predict(ensemble.start[:, None] + grown.tree.value.T)


def _shared_scale(race: Race) -> ColorScale:
    """Return one colour scale for both trees, which share a legend."""
    both, fit = (race.level_wise, race.leaf_wise), race.level_wise.fit
    values = np.concatenate([_predictions(one)[:, fit.problem.positive] for one in both])
    rows = np.concatenate([one.tree.nodes["rows"] for one in both])
    return ColorScale.of_nodes(values, rows, (0, 1) if fit.problem.classes else value_range(fit))


def _pane(grown: RaceTree, colors: list[str] | None, race: Race) -> CanvasPane:
    """Return one tree's canvas, with its queue of open leaves at each step."""
    fit = grown.fit
    problem = grown.fit.problem
    outputs, target = _predictions(grown), problem.predicted_name
    if race.number > 1:  # a leaf's rows no longer share one prediction
        cards = member_cards(fit, fit.model, grown.tree, problem.positive)
    elif problem.classes:
        cards = class_cards(outputs, problem.classes, target, problem.positive)
        if colors:
            keys = list(zip(problem.classes, colors, strict=True))
            cards = replace(cards, colors=colors, legend={"keys": keys})
        name = problem.classes[problem.positive]
        title = (
            f"{'Weighted probability' if problem.is_weighted else 'Probability'} of {quote(name)}"
        )
        cards = rate_cards(cards, outputs[:, problem.positive], name, _shared_scale(race), title)
    else:
        title = f"Predicted {isolated(target)}"
        cards = mean_cards(outputs[:, 0], target, _shared_scale(race), title, "predicts")
    phrasing = Phrasing(fit.model.schema_, fit.features)
    queues: list[LeafQueue] = []
    for nodes in map(grown.queue, range(grown.timeline.last + 1)):
        depths = grown.tree.nodes["depth"]
        shown = [
            (n, float(grown.candidates[n]), f"depth {depths[n]}") for n in nodes[:_MOST_QUEUED]
        ]
        queues.append({"leaves": shown, "more": max(0, len(nodes) - _MOST_QUEUED)})
    scene = tree_scene(grown.tree, cards, phrasing, grown.timeline)
    # The comparison is about the trees' shapes, which folding would hide.
    return {"scene": scene, "unfolded": True, "queues": queues}


def _describe_split(grown: RaceTree, step: int) -> str:
    """Describe a tree's split at this step, as a phrase that begins with a verb."""
    if step > grown.timeline.last:
        return "has no split left"
    node = int(grown.tree.split_order[step - 1])
    node_record = grown.tree.nodes[node]
    name = grown.fit.model.schema_.columns[grown.tree.split_column(node)].name
    where = f"{counted(node_record['rows'], 'row')} at depth {node_record['depth']}"
    before, after = grown.scores.loss.training[step - 1 : step + 1]
    change = number(abs(before - after), 2)
    effect = f"{'lowering' if after <= before else 'raising'} the loss by {change}"
    return f"splits {where} on {name}, {effect}"


def _finding(race: Race) -> tuple[str, str]:
    """Return a title and a sentence that compare the two finished trees."""
    level = race.level_wise
    leaf = race.leaf_wise
    size = counted(leaf.tree.leaf_count, "leaf", "leaves")
    if len(leaf.tree) == 1:
        return "These settings allow neither tree a split", "Lower Leaf weight or Least gain."
    if race.is_a_tie:
        sentence = (
            f"They reach the same {size} and the same predictions; at most the order differs."
        )
        return "Both trees come out the same here", sentence

    training = relative_change_text(leaf.scores.loss.training[-1], level.scores.loss.training[-1])
    held_out = relative_change_text(leaf.scores.loss.held_out[-1], level.scores.loss.held_out[-1])
    name = views.loss_name(leaf.fit.problem)
    title = f"Leaf-wise reaches depth {leaf.tree.depth}, and level-wise {level.tree.depth}"
    if leaf.tree.depth == level.tree.depth:
        title = f"Both trees reach depth {leaf.tree.depth}, by different splits"
    sentence = f"With {size}, the leaf-wise tree’s {name} is {training} in training"
    if leaf.fit.problem.hold_out_hidden:
        return title, f"{sentence}."
    return title, f"{sentence}, and {held_out} on held-out rows."

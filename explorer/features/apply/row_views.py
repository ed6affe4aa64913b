"""Rows on the tree: the path of one, and the shares of a new file's."""

from dataclasses import replace

import numpy as np

from engine.inspection.segments import segment_numbers
from engine.inspection.surrogate_tree import SurrogateTree
from engine.native.arrays import Floats, frozen
from engine.problem.problem import Fit
from engine.render import views
from engine.render.scene import tree_scene
from engine.render.segments import guide_words
from engine.render.tree_context import TreeContext
from engine.render.views import fixed_score, single_frame
from engine.render.wording import counted, percent, quoted, shortened
from engine.tree import timeline
from engine.tree.conditions import path_conditions
from engine.tree.routing import assign_leaves
from explorer.features.apply.importance_views import output_name, output_text


def _prediction(fit: Fit, outputs: Floats) -> list[str]:
    if fit.problem.classes:
        return [quoted(fit.problem.classes[at], 20) for at in fit.model.decide(outputs)]
    return [output_text(fit, value) for value in outputs[:, 0]]


def row_path_view(
    fit: Fit, guide: SurrogateTree, rows: Floats, label: int, name: str, actual: float
) -> views.AnimatedView:
    """Of the last of `rows`. If there are two, the first is the same row before it was edited."""
    problem, outputs = fit.problem, fit.model.outputs(frozen(rows))
    said, figures = (
        _prediction(fit, outputs),
        [output_text(fit, value) for value in outputs[:, label]],
    )
    title, subject = f"{name} is predicted {said[-1]}", output_name(fit, label)
    scores, sentence = (
        [fixed_score(subject, figures[-1]) | {"primary": True}],
        "Edit its values to see what changes.",
    )
    if len(rows) > 1:
        scores.append(fixed_score("before the edits", figures[0]))
        sentence = f"The edits move the {subject} from {figures[0]} to {figures[-1]}."
        if np.allclose(outputs[0], outputs[-1], rtol=1e-12, atol=0):
            sentence = "The edits change nothing."
    if not np.isnan(actual):
        truth = (
            shortened(problem.classes[int(actual)], 14)
            if problem.classes
            else output_text(fit, actual)
        )
        scores.append(fixed_score("actual", truth))
    context = TreeContext(guide.fit, guide.fit.model.tree_)
    _, leaves, shares = assign_leaves(context.tree, frozen(rows[-1:]))
    leaves = leaves[np.argsort(-shares, kind="stable")].tolist()
    tests = path_conditions(context.tree, leaves[0])
    caption = (
        " and ".join(context.phrasing.phrase(test).values_text for test in tests) or "all rows"
    )
    columns = fit.model.schema_.columns
    if gaps := [quoted(columns[t.column].name, 20) for t in tests if np.isnan(rows[-1, t.column])]:
        how = "goes the way of gaps"
        if len(leaves) > 1:
            how = f"is spread over {len(leaves)} leaves, {percent(shares.max())} of it to this one"
        elif any(test.surrogate for test in tests):
            how = "is sent on by surrogates"
        caption += f". It has no {' or '.join(gaps)}, and {how}"
    pane = {"scene": context.scene(timeline.whole(context.tree)), "pathsTo": leaves}
    lead = f"Segment {segment_numbers(context.tree)[leaves[0]]}:"
    view = views.still_stage([pane], lead, f"{caption}.{guide_words(guide)}")
    return single_frame(views.headline(title, sentence, scores), view)


def new_rows_view(
    fit: Fit, guide: SurrogateTree, features: Floats, outputs: Floats
) -> views.AnimatedView:
    """`features` are the new rows as the guide reads them, and `outputs` the model's for them."""
    problem, tree, count = fit.problem, guide.fit.model.tree_, len(features)
    _, leaves, parts = assign_leaves(tree, features)
    arrived = tree.summed_upwards(np.bincount(leaves, parts, len(tree)))
    now, before = arrived / count, tree.nodes["rows"] / tree.nodes["rows"][0]
    context = TreeContext(guide.fit, tree)
    cards = replace(
        context.cards, legend=context.cards.legend | {"remark": "share of new rows (of training)"}
    )
    scene = tree_scene(tree.with_nodes(rows=arrived), cards, context.phrasing, timeline.whole(tree))
    for node, new, old, rows in zip(
        scene["nodes"], now.tolist(), before.tolist(), arrived.tolist(), strict=True
    ):
        node["size"] = f"{percent(new)} ({percent(old)})"
        node["detail"] = f"That is {counted(rows, 'new row')}. In training: {node['detail']}"
    scene["nodes"][0]["rule"] = "All the new rows"
    most = int((np.abs(now - before) * tree.is_leaf).argmax())
    caption = (
        f"Segment {segment_numbers(tree)[most] or 1} takes {percent(now[most])} of the new rows "
        f"and took {percent(before[most])} of the training rows. Edges are as wide as the new "
        f"rows.{guide_words(guide)}"
    )
    label = problem.positive
    if problem.classes:
        decided = np.bincount(fit.model.decide(outputs), minlength=len(problem.classes))
        label = label if len(decided) == 2 else int(decided.argmax())
        sentence = (
            f"{counted(decided[label], 'is', 'are')} predicted "
            f"{quoted(problem.classes[label], 20)}."
        )
    else:
        sentence = (
            f"Predictions run from {output_text(fit, outputs.min())} to "
            f"{output_text(fit, outputs.max())}."
        )
    usual = fit.model.outputs(fit.features)[problem.held_out_rows, label].mean()
    scores = [
        fixed_score(f"mean {output_name(fit, label)}", output_text(fit, outputs[:, label].mean()))
        | {"primary": True},
        fixed_score("on held-out rows", output_text(fit, usual)),
    ]
    headline = views.headline(
        f"{counted(count, 'new row is', 'new rows are')} scored", sentence, scores
    )
    return single_frame(
        headline, views.still_stage([{"scene": scene}], "The largest shift.", caption)
    )

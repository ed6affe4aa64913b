"""Shows rows on the tree: the path of one row, and how a new file's rows spread over it."""

from dataclasses import replace

import numpy as np

from engine.data.reading.notes import quote
from engine.inspection.segments import segment_numbers
from engine.inspection.surrogate_tree import SurrogateTree
from engine.native.arrays import Floats, frozen
from engine.problem.problem import Fit
from engine.render import views
from engine.render.scene import tree_scene
from engine.render.segments import fidelity_note
from engine.render.tree_context import TreeContext
from engine.render.view_types import CanvasPane
from engine.render.views import fixed_score, single_frame
from engine.render.wording import counted, percent, shortened
from engine.tree import timeline
from engine.tree.conditions import path_conditions
from engine.tree.routing import assign_leaves
from explorer.features.apply.importance_views import output_name, output_text


def _prediction_texts(fit: Fit, outputs: Floats) -> list[str]:
    """Write each row's predicted class or value."""
    if fit.problem.classes:
        return [quote(fit.problem.classes[at], 20) for at in fit.model.decide(outputs)]
    return [output_text(fit, value) for value in outputs[:, 0]]


def row_path_view(
    fit: Fit, surrogate: SurrogateTree, rows: Floats, label: int, name: str, actual: float
) -> views.AnimatedView:
    """Show the prediction for the last of `rows`, and its path through the surrogate tree.

    If there are two rows, the first is the same row before it was edited. `actual` is its true
    target, or NaN for a typed row.
    """
    problem = fit.problem
    outputs = fit.model.outputs(frozen(rows))
    predictions = _prediction_texts(fit, outputs)
    output_texts = [output_text(fit, value) for value in outputs[:, label]]
    title = f"{name} is predicted {predictions[-1]}"
    subject = output_name(fit, label)
    scores = [fixed_score(subject, output_texts[-1])]
    sentence = "Edit its values to see what changes."
    if len(rows) > 1:
        scores.append(fixed_score("before the edits", output_texts[0]))
        sentence = f"The edits move the {subject} from {output_texts[0]} to {output_texts[-1]}."
        if np.allclose(outputs[0], outputs[-1], rtol=1e-12, atol=0):
            sentence = "The edits change nothing."
    if not np.isnan(actual):
        truth = (
            shortened(problem.classes[int(actual)], 14)
            if problem.classes
            else output_text(fit, actual)
        )
        scores.append(fixed_score("actual", truth))
    context = TreeContext(surrogate.fit, surrogate.fit.model.tree_)
    _, leaves, shares = assign_leaves(context.tree, frozen(rows[-1:]))
    leaves = leaves[np.argsort(-shares, kind="stable")].tolist()
    conditions = path_conditions(context.tree, leaves[0])
    caption = (
        " and ".join(context.phrasing.phrase(condition).values_text for condition in conditions)
        or "all rows"
    )
    columns = fit.model.schema_.columns
    missing_columns = [
        quote(columns[condition.column].name, 20)
        for condition in conditions
        if np.isnan(rows[-1, condition.column])
    ]
    if missing_columns:
        how = "goes the way of missing values"
        if len(leaves) > 1:
            how = f"is spread over {len(leaves)} leaves, {percent(shares.max())} of it to this one"
        elif any(condition.surrogate for condition in conditions):
            how = "is sent on by surrogates"
        caption += f". It has no {' or '.join(missing_columns)}, and {how}"
    pane: CanvasPane = {"scene": context.scene(timeline.whole(context.tree)), "pathsTo": leaves}
    lead = f"Segment {segment_numbers(context.tree)[leaves[0]]}:"
    view = views.still_stage([pane], lead, f"{caption}.{fidelity_note(surrogate)}")
    return single_frame(views.headline(title, sentence, scores), view)


def new_rows_view(
    fit: Fit, surrogate: SurrogateTree, features: Floats, outputs: Floats
) -> views.AnimatedView:
    """Show the share of new rows that reaches each node, against the share of training rows.

    `features` are the encoded new rows, and `outputs` are the model's outputs for them.
    """
    problem = fit.problem
    tree = surrogate.fit.model.tree_
    count = len(features)
    _, leaves, row_shares = assign_leaves(tree, features)
    arrived = tree.summed_upwards(np.bincount(leaves, row_shares, len(tree)))
    new_shares = arrived / count
    training_shares = tree.nodes["rows"] / tree.nodes["rows"][0]
    context = TreeContext(surrogate.fit, tree)
    cards = replace(
        context.cards, legend=context.cards.legend | {"remark": "share of new rows (of training)"}
    )
    scene = tree_scene(tree.with_nodes(rows=arrived), cards, context.phrasing, timeline.whole(tree))
    for node, new, old, rows in zip(
        scene["nodes"], new_shares.tolist(), training_shares.tolist(), arrived.tolist(), strict=True
    ):
        node["size"] = f"{percent(new)} ({percent(old)})"
        node["detail"] = f"That is {counted(rows, 'new row')}. In training: {node['detail']}"
    scene["nodes"][0]["rule"] = "All the new rows"
    scene["hasSegments"] = True
    most_shifted = int(np.where(tree.is_leaf, np.abs(new_shares - training_shares), -1).argmax())
    caption = (
        f"Segment {segment_numbers(tree)[most_shifted]} takes "
        f"{percent(new_shares[most_shifted], 1)} of the new rows and took "
        f"{percent(training_shares[most_shifted], 1)} of the training rows. Edges are as wide as "
        f"the new rows.{fidelity_note(surrogate)}"
    )
    label = problem.positive
    if problem.classes:
        decided = np.bincount(fit.model.decide(outputs), minlength=len(problem.classes))
        label = label if len(decided) == 2 else int(decided.argmax())
        sentence = (
            f"{counted(decided[label], 'is', 'are')} predicted {quote(problem.classes[label], 20)}."
        )
    else:
        sentence = (
            f"Predictions run from {output_text(fit, outputs.min())} to "
            f"{output_text(fit, outputs.max())}."
        )
    held_out_mean = fit.model.outputs(fit.features)[problem.held_out_rows, label].mean()
    scores = [
        fixed_score(f"mean {output_name(fit, label)}", output_text(fit, outputs[:, label].mean())),
        fixed_score("on held-out rows", output_text(fit, held_out_mean)),
    ]
    headline = views.headline(
        f"{counted(count, 'new row is', 'new rows are')} scored", sentence, scores
    )
    return single_frame(
        headline, views.still_stage([{"scene": scene}], "The largest shift.", caption)
    )

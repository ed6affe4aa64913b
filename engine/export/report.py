"""HTML reports: a model as one page that needs no network and holds no row of any table."""

import json
from dataclasses import asdict
from html import escape
from pathlib import Path

import numpy as np

from engine.evaluation.scorers import scorers_for
from engine.inspection.segments import segments_of
from engine.inspection.surrogate_tree import SurrogateTree
from engine.models.base import Estimator
from engine.models.checks import narrow, require_fitted
from engine.models.registry import family_of
from engine.models.single_tree import SingleTree
from engine.models.threshold import threshold_of
from engine.problem.problem import Fit
from engine.render import assets, model_summary, views
from engine.render.glossary import GlossaryEntry, glossary_entries, schema_words
from engine.render.problem_text import scope_notes
from engine.render.score_text import score_text
from engine.render.segments import fidelity_note, segments_finding, segments_view
from engine.render.static.downloads import stage_svg
from engine.render.tree_growth import growth_animation
from engine.render.view_types import SheetBlock, View
from engine.render.wording import counted, quoted

Section = tuple[str, View]  # a heading, which may be empty, and a view

_NOTEBOOK_HEIGHT = 700
# The picture of a larger tree would make the page much heavier.
_MAX_PICTURE_NODES = 1000
_CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data: blob:"
)
_MOUNT_SCRIPT = """
const report = JSON.parse(document.getElementById("report").textContent);
document.querySelectorAll("section").forEach((parentElement, at) => {
  const data = JSON.stringify({ playback: report.playback, view: report.views[at] });
  mount({ data, parentElement, glossary: report.glossary });
});
"""


def _glossary(model: Estimator, *other_words: str) -> list[GlossaryEntry]:
    """Return the glossary, without the spellings that are also names in the model's data."""
    classes = map(str, getattr(model, "classes_", ()))
    return glossary_entries([*schema_words(model.schema_), *classes, *other_words])


def _with_picture(view: View) -> View:
    """Give a single tree's canvas the picture that its download button saves."""
    if view["type"] != "stage":
        return view
    stage, (pane,) = views.as_stage(view), views.canvas_panes(view)
    if "scene" not in pane or len(pane["scene"]["nodes"]) > _MAX_PICTURE_NODES:
        return view
    picture = stage_svg(stage, {"step": len(stage["marks"]) - 1})
    return stage | {"panes": [pane | {"picture": picture}]}


def _page(
    title: str, playback: views.Playback, sections: list[Section], glossary: list[GlossaryEntry]
) -> str:
    """Write a page that carries its views as JSON, with the styles and code that draw them."""
    # A fixed id, so that the same model always gives the same page.
    content = {
        "playback": asdict(playback) | {"id": "report"},
        "views": [_with_picture(view) for _, view in sections],
    }
    data = json.dumps(
        content | {"glossary": glossary}, separators=(",", ":"), allow_nan=False
    ).replace("<", "\\u003c")
    headings = [f"<h2>{escape(heading)}</h2>" if heading else "" for heading, _ in sections]
    body = "".join(f"{heading}<section></section>\n" for heading in headings)
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_CONTENT_SECURITY_POLICY}">
<title>{escape(title)}</title>
<style>{assets.styles()}{(Path(__file__).parent / "report.css").read_text("utf-8")}</style>
</head>
<body>
{body}<noscript>This report needs JavaScript, and nothing from the network.</noscript>
<script type="application/json" id="report">{data}</script>
<script type="module">{assets.script()}{_MOUNT_SCRIPT}</script>
</body>
</html>
"""


def to_html(model: Estimator) -> str:
    """Write a fitted model as a standalone HTML page.

    The page shows the model's trees, which can be played as they grew, or else its formula. It also
    lists the importances, and a single tree's segments. It needs no network, and holds no rows.

    Parameters
    ----------
    model : estimator
        A fitted model of this package.

    Returns
    -------
    page : str
        The HTML document.

    Examples
    --------
    >>> import engine
    >>> model = engine.CARTClassifier().fit([[1], [2]], ["no", "yes"])
    >>> page = engine.to_html(model)
    >>> page.splitlines()[0]
    '<!doctype html>'
    """
    require_fitted(model)
    overview = model_summary.model_overview(model)
    sections: list[Section] = [("", overview.headline), ("", overview.stage)]
    if family_of(model).single_tree:
        sections.append(("Segments", model_summary.leaves_view(narrow(model, SingleTree))))
    sections.append(("Importance", model_summary.importance_view(model)))
    return _page(type(model).__name__, overview.playback, sections, _glossary(model))


def notebook_frame(model: SingleTree) -> str:
    """Write a tree's display for a notebook, in an iframe so that no styles are shared."""
    overview = model_summary.model_overview(model)
    sections: list[Section] = [("", overview.headline), ("", overview.stage)]
    page = _page(type(model).__name__, overview.playback, sections, _glossary(model))
    style = f"width: 100%; height: {_NOTEBOOK_HEIGHT}px; border: 0"
    attributes = f'title="Decision tree" style="{style}" allow="fullscreen"'
    return f'<iframe {attributes} srcdoc="{escape(page)}"></iframe>'


def evaluation_report(
    fit: Fit, surrogate: SurrogateTree, label: int, model_title: str, table_title: str
) -> str:
    """Write the app's report, which adds scores and segments measured on the held-out rows.

    `surrogate` is the tree that is drawn, and `label` the class by which segments are ranked.
    """
    problem = fit.problem
    # The table's rows refer to the nodes of the final tree, so that is the one to draw.
    growth = growth_animation(surrogate.fit, shows_pruned=False)
    title = f"{model_title} for {quoted(problem.target_name)}"
    sentence = (
        f"Fitted to {counted(len(problem.training_rows), 'row')} of {table_title}, and tested on "
        f"{len(problem.held_out_rows):,} more."
    )
    scores = growth.headline["scores"] if surrogate.fidelity is None else views.final_scores(fit)
    if threshold := threshold_of(fit.model):
        scores = views.final_scores(fit)
        predicted = quoted(problem.classes[threshold.label])
        sentence += f" {predicted} from a probability of {threshold.chance}."
    segments = segments_of(surrogate.fit, label)
    sections: list[Section] = [("", views.headline(title, sentence, scores)), ("", growth.stage)]
    if words := " ".join([*scope_notes(problem), fidelity_note(surrogate)]).strip():
        sections.insert(1, ("", views.sheet("", [[words]]) | {"short": True}))
    sections += [
        (
            segments_finding(problem, segments)[0],
            segments_view(surrogate, segments, growth.context.phrasing),
        ),
        ("Scores", _scores_view(fit)),
        ("Importance", model_summary.importance_view(fit.model)),
    ]
    return _page(
        title, growth.playback, sections, _glossary(fit.model, problem.target_name, table_title)
    )


def _scores_view(fit: Fit) -> View:
    """Tabulate each metric on the held-out rows, the training rows, and for a constant model."""
    problem = fit.problem
    outputs = fit.model.outputs(fit.features)
    held_out, training = problem.held_out_rows, problem.training_rows
    baseline = np.average(fit.training.truth, axis=0, weights=problem.weights[training])
    parts = (
        (held_out, outputs[held_out]),
        (training, outputs[training]),
        (held_out, np.tile(baseline, (len(held_out), 1))),
    )
    cells = [
        (scorer.name, *(score_text(scorer, scorer.on(problem, *part)) for part in parts))
        for scorer in scorers_for(problem).values()
    ]
    table = views.number_table(("Measure", "held out", "training", "baseline"), cells)
    blocks: list[SheetBlock] = [table]
    if threshold_of(fit.model):
        blocks.append("Accuracies here are of the most probable class, without the threshold.")
    return views.sheet("", [blocks])

"""A model as one HTML page that needs no network, and holds no row of any table."""

import json
from dataclasses import asdict
from html import escape
from pathlib import Path
from typing import Any

import numpy as np

from engine.evaluation.scorers import scorers_for
from engine.inspection.segments import segments_of
from engine.inspection.surrogate_tree import SurrogateTree
from engine.models.base import require_fitted
from engine.models.single_tree import SingleTree
from engine.problem.problem import Fit
from engine.render import assets, model_summary, views
from engine.render.problem_text import scope_notes
from engine.render.scene import Json
from engine.render.score_text import score_text
from engine.render.segments import guide_words, segments_finding, segments_view
from engine.render.tree_growth import growth_animation
from engine.render.wording import counted, quoted

Section = tuple[str, Json]  # a heading, which may be empty, and a view

_NOTEBOOK_HEIGHT = 700
_POLICY = (
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data: blob:"
)
_MOUNTING = """
const report = JSON.parse(document.getElementById("report").textContent);
document.querySelectorAll("section").forEach((parentElement, at) => {
  const data = JSON.stringify({ playback: report.playback, view: report.views[at] });
  mount({ data, parentElement, setTriggerValue() {} });
});
"""


def _page(title: str, playback: views.Playback, sections: list[Section]) -> str:
    # A fixed id, so that the same model always gives the same page.
    content = {"playback": asdict(playback) | {"id": "report"}, "views": [v for _, v in sections]}
    data = json.dumps(content, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")
    body = "".join(f"<h2>{escape(h)}</h2>" * bool(h) + "<section></section>\n" for h, _ in sections)
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<title>{escape(title)}</title>
<style>{assets.styles()}{(Path(__file__).parent / "report.css").read_text("utf-8")}</style>
</head>
<body>
{body}<noscript>This report needs JavaScript, and nothing from the network.</noscript>
<script type="application/json" id="report">{data}</script>
<script type="module">{assets.script()}{_MOUNTING}</script>
</body>
</html>
"""


def to_html(model: Any) -> str:
    """A standalone page: the model's trees to play or its formula, its segments and importances."""
    require_fitted(model)
    study = model_summary.model_overview(model)
    sections = [("", study.headline), ("", study.stage)]
    if isinstance(model, SingleTree):
        sections.append(("Segments", model_summary.leaves_view(model)))
    sections.append(("Importance", model_summary.importance_view(model)))
    return _page(type(model).__name__, study.playback, sections)


def notebook_frame(model: SingleTree) -> str:
    """In a frame of its own, so that neither the notebook's styles nor ours reach the other."""
    study = model_summary.model_overview(model)
    page = _page(type(model).__name__, study.playback, [("", study.headline), ("", study.stage)])
    style = f"width: 100%; height: {_NOTEBOOK_HEIGHT}px; border: 0"
    about = f'title="Decision tree" style="{style}" allow="fullscreen"'
    return f'<iframe {about} srcdoc="{escape(page)}"></iframe>'


def evaluation_report(
    fit: Fit, guide: SurrogateTree, label: int, model_title: str, table_title: str
) -> str:
    """With the scores on the held-out rows, and the segments checked on them."""
    problem, growth = fit.problem, growth_animation(guide.fit)
    title = f"{model_title} for {quoted(problem.target_name)}"
    sentence = (
        f"Fitted to {counted(len(problem.training_rows), 'row')} of {table_title}, and tested on "
        f"{len(problem.held_out_rows):,} more."
    )
    scores = growth.headline["scores"] if guide.fidelity is None else views.final_scores(fit)
    if threshold := getattr(fit.model, "threshold_", None):
        scores = views.final_scores(fit)
        sentence += (
            f" {quoted(problem.classes[threshold.label])} from a chance of {threshold.chance}."
        )
    found = segments_of(guide.fit, label)
    sections = [("", views.headline(title, sentence, scores)), ("", growth.stage)]
    if words := " ".join([*scope_notes(problem), guide_words(guide)]).strip():
        sections.insert(1, ("", views.sheet("", [[words]]) | {"short": True}))
    sections += [
        (
            segments_finding(problem, found)[0],
            segments_view(guide, found, growth.context.phrasing),
        ),
        ("Scores", _scores_view(fit)),
        ("Importance", model_summary.importance_view(fit.model)),
    ]
    return _page(title, growth.playback, sections)


def _scores_view(fit: Fit) -> Json:
    problem, outputs = fit.problem, fit.model.outputs(fit.features)
    held_out, training = problem.held_out_rows, problem.training_rows
    usual = np.average(fit.training.truth, axis=0, weights=problem.weights[training])
    parts = (
        (held_out, outputs[held_out]),
        (training, outputs[training]),
        (held_out, np.tile(usual, (len(held_out), 1))),
    )
    cells = [
        (measure.name, *(score_text(measure, measure.on(problem, *part)) for part in parts))
        for measure in scorers_for(problem).values()
    ]
    note = ["Accuracies here are of the likeliest class, without the threshold."] * hasattr(
        fit.model, "threshold_"
    )
    return views.sheet(
        "",
        [[views.number_table(("Measure", "held out", "training", "doing nothing"), cells), *note]],
    )

"""The views of MARS on Grow and Prune: its terms as they are added, or as they are removed."""

from collections.abc import Iterable

import numpy as np

from engine.data.reading.notes import quote
from engine.evaluation.mars_pass import MARSPass
from engine.models.mars import MARS
from engine.native.arrays import Floats
from engine.render import palette, views
from engine.render.mars_text import term_text, weighted_term_text
from engine.render.view_types import Caption, HeadlineView, SheetBlock, StageView, View
from engine.render.wording import cell_text, counted, isolated, number, shortened
from engine.splines.terms import Term
from explorer.ui.presenters import chart_views
from explorer.ui.presenters.chart_types import StackView
from explorer.ui.presenters.pictures import (
    curve_picture,
    feature_plane,
    picture_line,
    staged_picture,
)

# Why the forward pass ended.
_STOP_REASONS = {
    "terms": "Stopped at the limit of {limit} terms, counting two for each step",
    "gain": "Stopped because no further term helps enough",
    "fit": "Stopped because the fit is all but perfect",
}


class MARSPresenter:
    """Shows one pass of MARS step by step, beside a tree with as many leaves as it has terms.

    With three or more classes, the curve and the formula are those of the class `label`.
    """

    def __init__(self, steps: MARSPass, label: int) -> None:
        self._steps = steps
        self.fit = steps.fit
        self.models = steps.models
        problem = self.fit.problem
        self.label = label if len(problem.classes) > 2 else problem.positive
        self.playback = views.playback(np.arange(len(self.models)) + 1, steps.chosen, even=True)

    @property
    def headline(self) -> HeadlineView:
        """What the pass found, with the scores of MARS and of the tree at each step."""
        problem, model = self.fit.problem, self.fit.model
        scores = views.scores(problem, self._steps.error, "terms", self._steps.sizes)
        help = "The held-out score of a tree with as many leaves as there are terms."
        values = views.score_texts(problem, self._steps.tree_error)
        scores.insert(1, {"label": "a tree", "values": values, "help": help})
        grown, kept = len(model.forward_.terms), len(model.terms_)
        if grown == 1:
            sentence = "Lower Least gain or End spacing under More settings."
            return views.headline("No term improves on a constant", sentence, scores)
        if self._steps.is_backward:
            if kept < grown:
                sentence = (
                    f"GCV is {_gcv_text(model)} there, and {_gcv_text(self.models[0])} with all."
                )
            else:
                sentence = "Dropping any term would make the model worse, by GCV."
            return views.headline(
                f"Pruning keeps {kept} of {counted(grown, 'term')}", sentence, scores
            )
        name = model.schema_.columns[model.forward_.terms[1][0].column].name
        title = f"{counted(grown, 'term')}, beginning with {quote(name, 24)}"
        # The constant is one term, and each step uses up two even if it adds only one.
        limit = 2 * len(model.forward_.sizes) - 1
        reason = _STOP_REASONS[model.forward_.stop].format(limit=limit)
        sentence = f"{reason}. Pruning keeps {kept}."
        return views.headline(title, sentence, scores)

    def stage(self, column: int) -> StageView:
        """Return the curves of MARS and of the tree along a column, beside the formula."""
        steps = self._steps
        plane = feature_plane(self.fit, (column,), self.label)
        grid = plane.grid(len(self.models), int(steps.sizes.sum()))

        def curves(stages: Iterable[Floats]) -> Floats:
            return np.array([grid.averaged(outputs)[:, self.label] for outputs in stages])

        mars_curves = curves(steps.staged_outputs(grid.features))
        tree_curves = curves(steps.staged_tree_outputs(grid.features))
        lines = [
            picture_line(plane, tree_curves, palette.SECOND_ACCENT, "tree", thin=True),
            picture_line(plane, mars_curves, palette.ACCENT, "MARS"),
        ]
        picture = curve_picture(plane, grid, lines) | {
            "title": "MARS beside a tree of the same size"
        }
        pages = [self._formula(step) for step in range(len(self.models))]
        formula = views.sheet("The formula", pages) | {"wide": True, "downloadable": True}
        captions = [self._caption(step) for step in range(len(self.models))]
        marks = [counted(size, "term") for size in steps.sizes]
        verb = "Prune" if steps.is_backward else "Play"
        return views.stage([picture, formula], captions, marks, verb=verb)

    def charts(self, columns: tuple[int, ...]) -> StackView:
        """Return the chart of GCV, above the regions on two columns or else the errors."""
        problem, steps = self.fit.problem, self._steps
        gcv = np.array([model.gcv_ for model in self.models])
        training = np.array([model.rss_ for model in self.models]) / len(problem.training_rows)
        lines = [
            chart_views.series("GCV", gcv, palette.ACCENT),
            chart_views.series("training", training, palette.NEUTRAL, dashed=True),
        ]
        rings = [(steps.chosen, 0, "The lowest GCV")] if steps.is_backward else []
        upper = chart_views.curves("Mean squared error", "terms", steps.sizes, lines, rings=rings)
        lower: View
        if len(columns) == 2:
            plane = feature_plane(self.fit, columns, self.label)
            terms = int(steps.sizes.sum())
            lower = staged_picture(plane, steps.staged_outputs, len(self.models), terms)
        else:
            tree = chart_views.series("tree", steps.tree_error, palette.SECOND_ACCENT)
            lines = [*chart_views.held_out_and_training(steps.error), tree]
            lower = chart_views.error_curves(problem, "terms", steps.sizes, lines)
        return chart_views.stack(upper, lower)

    def _changed_terms(self, step: int) -> list[Term]:
        """Return the terms that a step adds or removes."""
        before, after = self.models[max(step - 1, 0)].terms_, self.models[step].terms_
        return [term for term in {*before, *after} if (term in before) != (term in after)]

    def _caption(self, step: int) -> Caption:
        """Say which terms a step adds or removes, and what that does to GCV."""
        model = self.models[step]
        if not step and self._steps.is_backward:
            return (
                "All the terms.",
                "GCV is the training error with a penalty for size, in which a term counts 1 and a "
                f"knot {number(model.knot_price)}. Here it is {_gcv_text(model)}.",
            )
        if not step:
            return "The start.", "With only a constant, every row gets the same prediction."
        names = [term_text(term, self.fit.model.schema_) for term in self._changed_terms(step)]
        terms = " and ".join(sorted(shortened(name, 70) for name in names))
        if np.isfinite(model.gcv_):
            effect = f"GCV goes from {_gcv_text(self.models[step - 1])} to {_gcv_text(model)}."
        else:
            effect = "There are too few rows for GCV to allow this many terms."
        if self._steps.is_backward:
            return f"Step {step}.", f"It drops the term that helps least, {terms}. {effect}"
        return f"Step {step}.", f"It adds {terms}. {effect}"

    def _formula(self, step: int) -> list[SheetBlock]:
        """Return the formula at a step, with its new terms highlighted, and any footnote."""
        problem, model = self.fit.problem, self.models[step]
        coefficients = model.coefficients_[:, self.label]
        if len(problem.classes) == 2:
            coefficients = coefficients - model.coefficients_[:, 1 - self.label]
            subject = f"log-odds of {quote(problem.classes[self.label], 20)}"
        elif problem.classes:
            subject = f"score of {quote(problem.classes[self.label], 20)}"
        else:
            subject = isolated(problem.target_name)
        lines = [f"{subject} = {number(coefficients[0], 4)}"]
        for coefficient, term in zip(coefficients[1:].tolist(), model.terms_[1:], strict=True):
            lines.append(weighted_term_text(coefficient, term, model.schema_))
        changed = self._changed_terms(step)
        new_lines = [at for at, term in enumerate(model.terms_) if term in changed]
        equations = views.equations(*lines) | {"highlighted": new_lines}
        footnote = self._footnote(model)
        return [equations, footnote] if footnote else [equations]

    def _footnote(self, model: MARS) -> str:
        """Explain the notation that the model's formula uses, and how missing values are filled."""
        columns = model.schema_.columns
        factors = [factor for term in model.terms_ for factor in term]
        used = sorted({factor.column for factor in factors if factor.form != "missing"})
        notes = []
        if any(factor.form in ("level", "missing") for factor in factors):
            notes.append("[…] is 1 if true, and otherwise 0.")
        if any(columns[at].scale == "date" for at in used):
            notes.append("Differences between dates are in days.")
        if any(columns[at].scale == "ordinal" for at in used):
            notes.append("Ordered levels count as their positions.")
        if fills := [
            f"{quote(cell_text(columns[at], model.fills_[at]))} in {isolated(columns[at].name)}"
            for at in used
            if np.isnan(self.fit.features[:, at]).any()
        ]:
            notes.append(f"A missing value or a new level counts as {', '.join(fills)}.")
        return " ".join(notes)


def _gcv_text(model: MARS) -> str:
    return number(model.gcv_, 4) if np.isfinite(model.gcv_) else "infinite"

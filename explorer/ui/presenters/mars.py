"""MARS, told as its terms are added and then removed, beside a tree of as many leaves."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from engine import progress
from engine.data.schema import Schema
from engine.evaluation.scoring import staged_scores
from engine.models.cart import CARTClassifier, CARTRegressor
from engine.native.arrays import Floats
from engine.problem.problem import Fit
from engine.render import palette, views
from engine.render.scene import Json
from engine.render.wording import cell_text, counted, isolated, number, quoted, shortened
from engine.splines.terms import Factor, Term
from engine.tree.routing import values_of
from explorer.ui.presenters.pictures import (
    curve_picture,
    feature_plane,
    picture_line,
    staged_picture,
)

_STOPS = {
    "terms": "It reaches Most terms, of which each step uses two",
    "gain": "It stops when no step gains enough",
    "fit": "It stops with nothing left to explain",
}


def factor_text(factor: Factor, schema: Schema) -> str:
    """Brackets are 1 where they hold and 0 elsewhere. Dates differ by days."""
    column = schema.columns[factor.column]
    name = isolated(column.name)
    if factor.form == "missing":
        return f"[{name} is missing]"
    knot = isolated(cell_text(column, factor.knot))
    if factor.form == "level":
        return f"[{name} is {knot}]"
    if factor.form == "below":
        return f"max(0, {knot} − {name})"
    beyond = f"{name} + {knot[1:]}" if knot.startswith("−") else f"{name} − {knot}"
    if factor.form == "above":
        return f"max(0, {beyond})"
    return f"({beyond})" if factor.knot or column.scale == "date" else name


def term_text(term: Term, schema: Schema) -> str:
    return " × ".join(factor_text(factor, schema) for factor in term)


class MARSPresenter:
    def __init__(self, fit: Fit, label: int, pruning: bool) -> None:
        """The forward pass, or if `pruning` the backward pass."""
        self.fit, problem, model = fit, fit.problem, fit.model
        self.label = label if len(problem.classes) > 2 else problem.positive
        self._pruning = pruning
        subsets = model.subsets_ if pruning else [tuple(range(n)) for n in model.forward_.sizes]
        self.models = []
        with progress.portion(0, 0.7):
            for subset in subsets:
                self.models.append(model.with_terms(fit.training, subset))
                progress.report(len(self.models) / len(subsets))
        self._sizes = np.array([len(subset) for subset in subsets])
        # Each term has one coefficient, as each leaf has one value.
        kind = CARTClassifier if problem.classes else CARTRegressor
        with progress.portion(0.7, 0.8):
            tree = (
                kind(max_leaf_nodes=max(2, int(self._sizes.max()))).fit_prepared(fit.training).tree_
            )
        self._trees = [tree.first_splits(size - 1) for size in self._sizes]
        with progress.portion(0.8, 0.9):
            self._error = staged_scores(problem, self._stages(fit.features), len(subsets)).error
        by_tree = (values_of(tree, fit.features) for tree in self._trees)
        with progress.portion(0.9, 1):
            self._tree_error = staged_scores(problem, by_tree, len(subsets)).error.held_out
        self._chosen = subsets.index(model.subset_) if pruning else len(subsets) - 1
        self.playback = views.playback(np.arange(len(subsets)) + 1, self._chosen, even=True)

    def _stages(self, features: Floats) -> Iterator[Floats]:
        return (model.outputs(features) for model in self.models)

    @property
    def headline(self) -> Json:
        problem, model = self.fit.problem, self.fit.model
        scores = views.scores(problem, self._error, "terms", self._sizes)
        help = "The held-out score of a tree with as many leaves as there are terms."
        values = views.score_texts(problem, self._tree_error)
        scores.insert(1, {"label": "a tree", "values": values, "help": help})
        grown, kept = len(model.forward_.terms), len(model.terms_)
        if grown == 1:
            sentence = "Lower Least gain or End spacing under More settings."
            return views.headline("No term improves on a constant", sentence, scores)
        if self._pruning:
            sentence = f"GCV is {_gcv(model)} there, and {_gcv(self.models[0])} with all."
            sentence = sentence if kept < grown else "Every term earns its price."
            return views.headline(f"GCV keeps {kept} of the {grown} terms", sentence, scores)
        name = model.schema_.columns[model.forward_.terms[1][0].column].name
        title = f"{counted(grown, 'term')}, beginning with {quoted(name, 24)}"
        sentence = f"{_STOPS[model.forward_.stop]}. Pruning keeps {kept}."
        return views.headline(title, sentence, scores)

    def stage(self, column: int) -> Json:
        plane = feature_plane(self.fit, (column,), self.label)
        grid = plane.grid(len(self.models), int(self._sizes.sum()))
        curves, steps = (
            np.array([grid.averaged(outputs)[:, self.label] for outputs in stages])
            for stages in (
                self._stages(grid.features),
                (values_of(tree, grid.features) for tree in self._trees),
            )
        )
        lines = [
            picture_line(plane, steps, palette.SECOND_ACCENT, "tree", thin=True),
            picture_line(plane, curves, palette.ACCENT, "MARS"),
        ]
        picture = curve_picture(plane, grid, lines) | {"title": "Hinges against steps"}
        at = range(len(self.models))
        formula = views.sheet("The formula", [self._formula(step) for step in at]) | {"wide": True}
        marks = [counted(size, "term") for size in self._sizes]
        verb = "Prune" if self._pruning else "Play"
        return views.stage([picture, formula], list(map(self._caption, at)), marks, verb=verb)

    def charts(self, columns: tuple[int, ...]) -> Json:
        problem, sizes = self.fit.problem, self._sizes
        gcv = views.series("GCV", np.array([model.gcv_ for model in self.models]), palette.ACCENT)
        errors = np.array([model.rss_ for model in self.models]) / len(problem.training_rows)
        lines = [gcv, views.series("training", errors, palette.NEUTRAL, dashed=True)]
        rings = [(self._chosen, 0, "The lowest GCV")] * self._pruning
        first = views.curves("Mean squared error", "terms", sizes, lines, rings=rings)
        if len(columns) == 2:
            plane = feature_plane(self.fit, columns, self.label)
            second = staged_picture(plane, self._stages, len(sizes), int(sizes.sum()))
        else:
            tree = views.series("tree", self._tree_error, palette.SECOND_ACCENT)
            second = views.error_curves(
                problem, "terms", sizes, [*views.held_out_and_training(self._error), tree]
            )
        return views.stack(first, second)

    def _changed(self, step: int) -> list[Term]:
        """The terms that this step adds or removes."""
        before, after = self.models[max(step - 1, 0)].terms_, self.models[step].terms_
        return [term for term in {*before, *after} if (term in before) != (term in after)]

    def _caption(self, step: int) -> tuple[str, str]:
        model, schema = self.models[step], self.fit.model.schema_
        if not step and self._pruning:
            price = number(model.knot_price)
            text = (
                f"GCV is the training error, raised by 1 for each term and {price} for each knot."
            )
            return "All the terms.", f"{text} Here it is {_gcv(model)}."
        if not step:
            return "The start.", "With only a constant, every row gets the same prediction."
        terms = " and ".join(
            sorted(shortened(term_text(t, schema), 70) for t in self._changed(step))
        )
        move = f"GCV goes from {_gcv(self.models[step - 1])} to {_gcv(model)}."
        if not np.isfinite(model.gcv_):
            move = "There are too few rows for GCV to allow this many terms."
        if self._pruning:
            return f"Step {step}.", f"The term that adds least goes: {terms}. {move}"
        return f"Step {step}.", f"In comes {terms}. {move}"

    def _formula(self, step: int) -> list[Any]:
        problem, model = self.fit.problem, self.models[step]
        weights, subject = model.coefficients_[:, self.label], isolated(problem.target_name)
        if problem.classes:
            subject = f"score of {quoted(problem.classes[self.label], 20)}"
        if len(problem.classes) == 2:
            weights = weights - model.coefficients_[:, 1 - self.label]
            subject = f"log-odds of {quoted(problem.classes[self.label], 20)}"
        lines = [f"{subject} = {number(weights[0], 4)}"]
        for weight, term in zip(weights[1:].tolist(), model.terms_[1:], strict=True):
            sign = "−" if weight < 0 else "+"
            lines.append(f"{sign} {number(abs(weight), 4)} × {term_text(term, model.schema_)}")
        fresh = [at for at, term in enumerate(model.terms_) if term in self._changed(step)]
        return [views.equations(*lines) | {"stressed": fresh}, *self._footnotes(model)]

    def _footnotes(self, model: Any) -> list[str]:
        factors, columns = (
            [factor for term in model.terms_ for factor in term],
            model.schema_.columns,
        )
        notes = ["[…] is 1 if true, and otherwise 0."] * any(
            factor.form in ("level", "missing") for factor in factors
        )
        used = sorted({factor.column for factor in factors if factor.form != "missing"})
        notes += ["Dates differ by days."] * any(columns[at].scale == "date" for at in used)
        notes += ["Ordered levels differ by their places."] * any(
            columns[at].scale == "ordinal" for at in used
        )
        fills = [
            f"{quoted(cell_text(columns[at], model.fills_[at]))} in {isolated(columns[at].name)}"
            for at in used
            if np.isnan(self.fit.features[:, at]).any()
        ]
        notes += [f"A gap or a new level counts as {', '.join(fills)}."] * bool(fills)
        return [" ".join(notes)] * bool(notes)


def _gcv(model: Any) -> str:
    return number(model.gcv_, 4) if np.isfinite(model.gcv_) else "infinite"

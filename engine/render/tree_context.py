"""A fitted tree together with what its views share: cards, wording, and each row's leaf."""

from dataclasses import dataclass

import numpy as np

from engine.caching import cached_property
from engine.evaluation.scoring import ErrorCurve, tree_scores
from engine.models.checks import measure_of
from engine.models.threshold import threshold_of
from engine.native.arrays import Floats
from engine.problem.problem import Fit
from engine.render.cards import Cards, ColorScale, class_cards, mean_cards, rate_cards, rate_title
from engine.render.names import short_names
from engine.render.phrasing import Phrase, Phrasing
from engine.render.scene import tree_scene
from engine.render.view_types import Scene
from engine.render.wording import capitalised, counted, isolated, number, percent, shortened
from engine.tree.conditions import Condition, branch_conditions
from engine.tree.routing import LeafAssignments, assign_leaves
from engine.tree.structure import Tree
from engine.tree.timeline import Timeline

# Levels that cannot stand before "rows", as "male" can.
_ANSWER_WORDS = {"yes", "true", "false", "none", "other", "unknown"}


def value_range(fit: Fit) -> tuple[float, float]:
    """Return the ends of a numeric target's colour scale, which leaves out the extreme 2%."""
    target = fit.problem.target[fit.problem.training_rows]
    low, high = np.quantile(target, [0.01, 0.99], method="nearest")
    return (float(low), float(high)) if low < high else (float(target.min()), float(target.max()))


def overall_scale(fit: Fit) -> ColorScale:
    """Return a colour scale that suits every tree of a fit, so that they can be compared."""
    problem = fit.problem
    rows = problem.training_rows
    average = float(
        np.average(problem.truth(problem.positive)[rows], weights=problem.weights[rows])
    )
    low, high = (0.0, 1.0) if problem.classes else value_range(fit)
    return ColorScale(min(low, average), average, max(high, average))


def _statistic_of(fit: Fit) -> str:
    """Name what a tree's nodes hold for a numeric target, such as "mean" or "rate"."""
    return "rate" if fit.problem.task_spec.exposure_column else measure_of(fit.model).statistic


def prediction_cards(
    fit: Fit, tree: Tree, label: int | None = None, scale: ColorScale | None = None
) -> Cards:
    """Return the cards of a tree whose nodes predict the target.

    They show the rate of the class `label`, which of two classes is by default the positive one.
    Otherwise they show the predicted class, or the mean. The `scale` is by default the tree's own.
    """
    problem = fit.problem
    target, rows = problem.target_name, tree.nodes["rows"]
    if not problem.classes:
        means = tree.value[:, 0]
        statistic = _statistic_of(fit)
        title = (f"weighted {statistic}" if problem.is_weighted else statistic).capitalize()
        title += f" of {isolated(target)}"
        if problem.task_spec.exposure_column:
            title = f"Rate: {isolated(problem.predicted_name)}"
        scale = scale or ColorScale.of_nodes(means, rows, value_range(fit))
        return mean_cards(means, target, scale, title, statistic)
    threshold = threshold_of(fit.model)
    by_class = class_cards(tree.value, problem.classes, target, problem.positive, threshold)
    if problem.is_weighted:
        by_class.legend["note"] = "shares are weighted"
    if label is None and len(problem.classes) != 2:
        return by_class
    label = problem.positive if label is None else label
    rates, name = tree.value[:, label], problem.classes[label]
    scale = scale or ColorScale.of_nodes(rates, rows, (0, 1))
    title = rate_title(name, problem.is_weighted)
    if problem.is_fitted_elsewhere:  # its own training rows and weights are not known
        title = f"The tree’s probability of “{isolated(name)}”"
    return rate_cards(by_class, rates, name, scale, title)


@dataclass(frozen=True, eq=False)
class TreeContext:
    """A fitted tree, which computes once what several of its views need."""

    fit: Fit
    tree: Tree  # the model's, with or without its pruned branches
    label: int | None = None  # the class whose rate the cards show, if not the default one

    @cached_property
    def assignments(self) -> LeafAssignments:
        """The leaves that the problem's rows reach."""
        return assign_leaves(self.tree, self.fit.features)

    @cached_property
    def phrasing(self) -> Phrasing:
        return Phrasing(self.fit.model.schema_, self.fit.features, self.tree)

    @cached_property
    def cards(self) -> Cards:
        """The nodes' cards, which also give each node's weight or exposure, if any."""
        cards = prediction_cards(self.fit, self.tree, self.label)
        problem = self.fit.problem
        if problem.is_weighted or problem.task_spec.exposure_column:
            name = "Weight" if problem.is_weighted else "Exposure"
            for card, weight in zip(cards.faces, self.tree.nodes["weight"].tolist(), strict=True):
                card["detail"] = f"{name} {number(weight)}. {card['detail']}"
        return cards

    @cached_property
    def missing_rows(self) -> Floats:
        """For each node, its training rows that have no value for its parent's split."""
        tree, features = self.tree, self.fit.features
        counts = np.zeros(len(tree))
        used = np.unique(tree.split_column(tree.split_order)).tolist()
        is_incomplete = np.zeros(len(features), bool)
        for column in filter(self.phrasing.has_missing, used):
            is_incomplete |= np.isnan(features[:, column])
        incomplete = self.assignments.of(is_incomplete & self.fit.problem.in_training)
        for visits in incomplete.upwards(tree):
            rows, nodes, shares = visits.at(visits.leaves > 0)
            is_missing = np.isnan(features[rows, tree.split_column(tree.nodes["parent"][nodes])])
            counts += np.bincount(nodes, shares * is_missing, len(tree))
        return counts

    def scene(self, steps: Timeline) -> Scene:
        """Return the tree's scene, in which the leaves carry their segment numbers."""
        scene = tree_scene(self.tree, self.cards, self.phrasing, steps, self.missing_rows)
        scene["hasSegments"] = True
        return scene

    def errors(self, steps: Timeline) -> ErrorCurve:
        """Return the training and held-out error of the tree as it stands at each step."""
        problem = self.fit.problem
        return tree_scores(problem, self.tree, self.assignments, self.tree.value, steps).error

    def column_name(self, node: int) -> str:
        """Return the name of the column that a node splits on."""
        return self.fit.model.schema_.columns[self.tree.split_column(node)].name

    def column_text(self, node: int) -> str:
        """Return `column_name` for a sentence: shortened if long, but unlike any other column's."""
        return isolated(self._short_columns[self.tree.split_column(node)])

    def class_text(self, name: str) -> str:
        """Return a class's name for a sentence: quoted, and shortened unlike any other class's."""
        return f"“{isolated(self._short_classes[name])}”"

    @cached_property
    def _short_columns(self) -> list[str]:
        return short_names([column.name for column in self.fit.model.schema_.columns], 40)

    @cached_property
    def _short_classes(self) -> dict[str, str]:
        classes = self.fit.problem.classes
        return dict(zip(classes, short_names(classes, 30), strict=True))

    @property
    def statistic(self) -> str:
        """The name of what the nodes hold for a numeric target."""
        return _statistic_of(self.fit)

    @property
    def _numeric_subject(self) -> str:
        """What the cards show of a numeric target, such as "the mean of price"."""
        name = isolated(shortened(self.fit.problem.target_name, 30))
        return f"the {self.statistic} of {name}"

    def rows_text(self, node: int) -> str:
        """Return a node's size, such as "12 rows"."""
        return counted(self.tree.nodes["rows"][node], "row")

    def describe_split(self, node: int, longest: int = 200) -> str:
        """Return a sentence on how a split's children differ, in the figures on their cards.

        Of more than two children it compares the extremes. It leaves out the conditions if they
        would make it `longest` characters or more.
        """
        tree = self.tree
        conditions = dict(zip(tree.children(node), branch_conditions(tree, node), strict=True))
        filled = {child: one for child, one in conditions.items() if tree.nodes["rows"][child]}
        describe = self._two_sides if len(filled) == 2 else self._extremes
        sentence, short = describe(filled)
        sentence = sentence if len(sentence) < longest else short
        if self.fit.problem.is_weighted:
            return f"By weight, {sentence}."
        return f"{capitalised(sentence)}."

    def _two_sides(self, conditions: dict[int, Condition]) -> tuple[str, str]:
        """Compare two children, with and without the condition that divides them."""
        phrases = {child: self.phrasing.phrase(one) for child, one in conditions.items()}
        # The side that is named is the one that is simpler to say. The other is "the rest".
        named, rest = sorted(
            phrases, key=lambda at: (phrases[at].is_negated, len(conditions[at].levels or ()))
        )
        first, second = self.cards.faces[named], self.cards.faces[rest]
        clause = _clause(phrases[named])
        if not self.fit.problem.classes:
            opening = f"{self._numeric_subject} is"
            return (
                f"{opening} {first['figure']} where {clause}, and {second['figure']} elsewhere",
                f"{opening} {first['figure']} on one side, and {second['figure']} on the other",
            )

        def compared(one: str, other: str, comma: str = "") -> str:
            start, end = f"{first['figure']} of {one}", f"{second['figure']} of {other}"
            names = [self.class_text(card["title"]) for card in (first, second)]
            if names[0] == names[1]:
                return f"{start}{comma} and {end}{comma} are {names[0]}"
            return f"{start} are {names[0]}, and {end} are {names[1]}"

        levels = [phrases[child].test.removeprefix("is ") for child in (named, rest)]
        if all(one.levels for one in conditions.values()) and all(map(_is_adjective, levels)):
            sentence = compared(f"{levels[0]} rows", f"{levels[1]} rows")
        else:
            sentence = compared(f"rows where {clause}", "the rest", comma=",")
        return sentence, compared("one side’s rows", "the other’s")

    def _extremes(self, conditions: dict[int, Condition]) -> tuple[str, str]:
        """Compare the lowest and the highest child, with and without their conditions."""
        problem, faces = self.fit.problem, self.cards.faces
        children = list(conditions)
        values = self.tree.value[children]
        if not problem.classes:
            label, subject = 0, self._numeric_subject
        else:
            label = int(np.ptp(values, axis=0).argmax())
            if self.cards.class_view:
                label = problem.classes.index(faces[0]["title"])
            subject = f"the share of {self.class_text(problem.classes[label])}"
        ends = [children[int(at)] for at in (values[:, label].argmin(), values[:, label].argmax())]
        figures = [faces[child]["figure"] for child in ends]
        if problem.classes and not self.cards.class_view:
            figures = [percent(self.tree.value[child, label]) for child in ends]
        if figures[0] == figures[1]:
            same = f"{subject} is {figures[0]} on every branch that has rows"
            return same, same
        low, high = (
            f"{figure} where {_clause(self.phrasing.phrase(conditions[child]))}"
            for figure, child in zip(figures, ends, strict=True)
        )
        return (
            f"{subject} runs from {low} to {high}",
            f"{subject} runs from {figures[0]} to {figures[1]} over {len(children):,} branches",
        )


def _clause(phrase: Phrase) -> str:
    """Write a condition for a sentence, which mentions missing values only if all of them pass."""
    takes_all = phrase.missing_text in ("or missing", "or is missing")
    return str(phrase) if takes_all else phrase.values_text


def _is_adjective(level: str) -> bool:
    """Tell whether a level is one plain word, so that "male rows" or the like can be said."""
    return (
        level.isascii()
        and level.isalpha()
        and len(level) > 2
        and level.lower() not in _ANSWER_WORDS
    )

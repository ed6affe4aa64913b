"""Shows a stack: what its members predict, how far they agree, and the weight that each gets."""

from typing import ClassVar

import numpy as np

from engine.caching import cached_property
from engine.evaluation.scoring import error_on, staged_scores
from engine.models.additive import AdditiveModel
from engine.models.base import Estimator
from engine.models.checks import narrow
from engine.models.registry import family_of
from engine.models.stacking import MEMBER_PRESETS, Stacking
from engine.native.arrays import Floats
from engine.render import palette, views
from engine.render.cards import Cards
from engine.render.view_types import Caption, Pane, SheetBlock
from engine.render.wording import counted, number, percent, shortened
from engine.statistics.metrics import most_probable_class
from engine.tree.structure import Tree
from explorer.features.ensemble.diversity import error_correlations, true_outputs
from explorer.ui.presenters import chart_views
from explorer.ui.presenters.boosting_presenter import member_cards, output_for
from explorer.ui.presenters.chart_types import CurvesView
from explorer.ui.presenters.ensemble_presenter import (
    TREES,
    EnsemblePresenter,
    PaneBuilder,
    ViewSelection,
)
from explorer.ui.presenters.pictures import curve_picture, feature_plane, picture_line

_ROWS_LISTED = 8
_TREES_IN_A_MEMBER = 50  # a rough figure, for estimating the cost of a picture
_COLORS = ("#9468d6", "#c2b11c", "#cf4a1d", "#62bbea", "#d073ab")


class StackingPresenter(EnsemblePresenter):
    """Presents a stack of the app's preset members. Step k is the stack of the first k."""

    model: Stacking
    UNIT: ClassVar[str] = "member"

    @property
    def tabs(self) -> dict[str, PaneBuilder | None]:
        return {"Members": self._members_panes, "Agreement": self._agreement_panes, TREES: None}

    @cached_property
    def names(self) -> list[str]:
        return [MEMBER_PRESETS[name].title for name in self.model.members_]

    @cached_property
    def outputs(self) -> Floats:
        """Each member's outputs, with shape (members, rows, outputs)."""
        return np.array(self.model.member_outputs(self.fit.features))

    @cached_property
    def member_errors(self) -> Floats:
        """The held-out error of each member on its own."""
        return staged_scores(self.problem, self.outputs, self.last).error.held_out

    @property
    def tree_count(self) -> int:
        return _TREES_IN_A_MEMBER * (1 + max(len(self.problem.classes) - 1, 1))

    def _member(self, step: int) -> Estimator:
        return self.model.estimators_[step - 1]

    def member_tree(self, step: int) -> Tree | None:
        """Return the member's tree, or the first if it has many, or None if it has none."""
        member = self._member(step)
        family = family_of(member)
        if family.additive:
            return member.ensemble_.rounds[0][output_for(self.fit, self.label)[0]]
        if family.bagged:
            return member.tree(0)
        return member.tree_ if family.single_tree else None

    def cards(self, tree: Tree, step: int) -> Cards:
        member = self._member(step)
        family = family_of(member)
        if family.additive:
            cards = member_cards(self.fit, narrow(member, AdditiveModel), tree, self.label)
        else:
            cards = super().cards(tree, step)
        if family.staged:
            cards.legend["remark"] = f"the first of {counted(member.member_count, 'tree')}"
        return cards

    def finding(self) -> Caption:
        best = int(self.member_errors.argmin())
        stack_error = self.scores.error.held_out[-1]
        stack_text = self.error_text(stack_error)
        member_text = self.error_text(self.member_errors[best])
        if stack_text == member_text:
            verb = "ties with"
        else:
            verb = "beats" if stack_error < self.member_errors[best] else "trails"
        sentence = (
            f"Held-out {self.error_name}: {stack_text} stacked, "
            f"{member_text} for {self.names[best]}."
        )
        return f"The stack {verb} its best member", sentence

    def caption(self, step: int) -> Caption:
        weight = self.model.member_weights(step)[-1]
        member_text = self.error_text(self.member_errors[step - 1])
        text = (
            f"Alone its held-out {self.error_name} is {member_text}. It joins with a weight of "
            f"{number(weight, 2)}. {self.error_change_text(step)}"
        )
        return f"{self.names[step - 1]}.", text

    def curves(self) -> CurvesView:
        best = np.append(np.nan, np.minimum.accumulate(self.member_errors))
        lines = [
            chart_views.series(
                "stack", np.append(np.nan, self.scores.error.held_out[1:]), palette.ACCENT
            ),
            chart_views.series("best member", best, palette.SECOND_ACCENT, dashed=True),
        ]
        view = chart_views.error_curves(self.problem, "members", self.steps, lines)
        return view | {"title": f"Held-out {self.error_name}"}

    def _members_panes(self, selection: ViewSelection) -> list[Pane]:
        """Return each member's predictions along one column, beside the meta-model's weights."""
        plane = feature_plane(self.fit, selection.columns[:1], self.label)
        grid = plane.grid(len(self.steps), self.tree_count)
        members = zip(self.names, _COLORS, self.model.member_outputs(grid.features), strict=False)
        lines = [
            picture_line(
                plane,
                grid.averaged(member_outputs)[None, :, self.label],
                color,
                name,
                thin=True,
                since=step,
            )
            for step, (name, color, member_outputs) in enumerate(members, 1)
        ]
        stacked = [grid.averaged(stage)[:, self.label] for stage in self.stages(grid.features)]
        lines.append(picture_line(plane, np.array(stacked), palette.ACCENT, "Stack"))
        picture = curve_picture(plane, grid, lines) | {"title": "Each member’s prediction"}
        pages: list[list[SheetBlock]] = [["No member has joined yet."]]
        pages += map(self._weights_page, range(1, self.last + 1))
        return [picture, views.sheet("The meta-model’s weights", pages)]

    def _weights_page(self, step: int) -> list[SheetBlock]:
        """Return the page of the sheet that lists the weights and errors of the first members."""
        weights = self.model.member_weights(step)
        rows = self.problem.training_rows
        unseen = [
            error_on(self.problem, rows[self.model.unseen_rows_], outputs)
            for outputs in self.model.unseen_outputs_
        ]
        cells = [
            (
                self.names[at],
                number(weight, 2),
                self.error_text(unseen[at]),
                self.error_text(self.member_errors[at]),
            )
            for at, weight in enumerate(weights.tolist())
        ]
        cells.append(("Stack", "", "", self.error_text(self.scores.error.held_out[step])))
        bars = views.compact_floats(np.abs(weights) / (np.abs(weights).max() or 1))
        kind = "Logistic regression" if self.problem.classes else "Least squares"
        return [
            views.number_table(
                ("Member", "weight", "validation", "held-out"), cells, bars=bars, highlighted=[step]
            ),
            f"{kind} sets the weights from the members’ predictions for "
            f"{counted(len(self.model.unseen_rows_), 'training row')} that they were not fitted "
            f"to. The table gives each member’s {self.error_name} on those validation rows, and on "
            "the held-out rows.",
            "Each member has fixed settings of its own, not those of the other pages.",
        ]

    def _agreement_panes(self, _: ViewSelection) -> list[Pane]:
        """Return tables of how far each two members agree, and of the rows they differ on most."""
        rows = self.problem.held_out_rows
        outputs = self.outputs[:, rows]
        if self.problem.classes:
            answers = np.array([most_probable_class(member_outputs) for member_outputs in outputs])
            agreement = (answers[:, None] == answers).mean(axis=2)
            heading = "Same class"
        else:
            agreement = error_correlations(outputs, true_outputs(self.fit)[rows])
            heading = "Correlation of errors"
        text = percent if self.problem.classes else "{:.2f}".format
        stacks = [stage[rows, self.label] for stage in self.stages(self.fit.features)]
        pages: list[list[SheetBlock]] = [["No member has joined yet."]]
        for step in range(1, self.last + 1):
            names = self.names[:step]
            predictions = outputs[:step, :, self.label]
            pairs = [(name, *map(text, agreement[at, :step])) for at, name in enumerate(names)]
            disputed = np.argsort(-np.ptp(predictions, axis=0), kind="stable")[:_ROWS_LISTED]
            cells = [
                (
                    self.row_name(rows[at]),
                    *map(self.output_text, [*predictions[:, at], stacks[step][at]]),
                    shortened(self.actual(rows[at]), 14),
                )
                for at in disputed
            ]
            pages.append(
                [
                    views.number_table((heading, *names), pairs),
                    "Members that go wrong on different rows have the most to offer each other.",
                    views.number_table(
                        (f"Widest differences in {self.subject}", *names, "Stack", "actual"), cells
                    ),
                ]
            )
        return [views.sheet("How far the members agree on held-out rows", pages)]

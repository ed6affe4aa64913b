"""A stack: what its members say, how far they agree, and how far each is trusted."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from engine.evaluation.scoring import error_on, staged_scores
from engine.models.additive import AdditiveModel
from engine.models.forest import Forest
from engine.models.stacking import MEMBER_PRESETS
from engine.native.arrays import Floats
from engine.render import palette, views
from engine.render.scene import Cards, Json
from engine.render.wording import counted, number, percent, shortened
from engine.statistics.metrics import most_probable_class
from engine.tree.structure import Tree
from explorer.features.ensemble.diversity import error_correlations, true_outputs
from explorer.ui.presenters import chart_views
from explorer.ui.presenters.boosting_presenter import member_cards, output_for
from explorer.ui.presenters.ensemble_presenter import (
    TREES,
    Caption,
    EnsemblePresenter,
    ViewSelection,
)
from explorer.ui.presenters.pictures import curve_picture, feature_plane, picture_line

_ROWS_LISTED = 8
_TREES_IN_A_MEMBER = 50
_COLORS = ("#9468d6", "#c2b11c", "#cf4a1d", "#62bbea", "#d073ab")


class StackingPresenter(EnsemblePresenter):
    """Step k is the stack of the first k members."""

    UNIT: ClassVar[str] = "member"

    @property
    def tabs(self) -> dict[str, Callable[[ViewSelection], list[Json]] | None]:
        return {"Members": self._members, "Agreement": self._agreement, TREES: None}

    @cached_property
    def names(self) -> list[str]:
        return [MEMBER_PRESETS[name].title for name in self.model.members_]

    @cached_property
    def outputs(self) -> Floats:
        """Shape (members, rows, outputs)."""
        return np.array(self.model.member_outputs(self.fit.features))

    @cached_property
    def member_errors(self) -> Floats:
        return staged_scores(self.problem, self.outputs, self.last).error.held_out

    @property
    def tree_count(self) -> int:
        return _TREES_IN_A_MEMBER * (1 + max(len(self.problem.classes) - 1, 1))

    def _member(self, step: int) -> Any:
        return self.model.estimators_[step - 1]

    def member_tree(self, step: int) -> Tree | None:
        """The first, if it has many."""
        member = self._member(step)
        if isinstance(member, AdditiveModel):
            return member.ensemble_.rounds[0][output_for(self.fit, self.label)[0]]
        return member.tree(0) if isinstance(member, Forest) else getattr(member, "tree_", None)

    def cards(self, tree: Tree, step: int) -> Cards:
        member = self._member(step)
        if isinstance(member, AdditiveModel):
            cards = member_cards(self.fit, member, tree, self.label)
        else:
            cards = super().cards(tree, step)
        if count := getattr(member, "member_count", 0):
            cards.legend["remark"] = f"the first of {counted(count, 'tree')}"
        return cards

    def finding(self) -> Caption:
        best, together = int(self.member_errors.argmin()), self.scores.error.held_out[-1]
        stack, alone = self.error_text(together), self.error_text(self.member_errors[best])
        verb = (
            "ties with"
            if stack == alone
            else "beats"
            if together < self.member_errors[best]
            else "trails"
        )
        sentence = f"Held-out {self.error_name}: {stack} stacked, {alone} for {self.names[best]}."
        return f"The stack {verb} its best member", sentence

    def caption(self, step: int) -> Caption:
        weight, alone = (
            self.model.member_weights(step)[-1],
            self.error_text(self.member_errors[step - 1]),
        )
        text = (
            f"Alone its held-out {self.error_name} is {alone}. It joins with a weight of "
            f"{number(weight, 2)}. {self.error_move(step)}"
        )
        return f"{self.names[step - 1]}.", text

    def curves(self) -> Json:
        best = np.append(np.nan, np.minimum.accumulate(self.member_errors))
        lines = [
            chart_views.series(
                "stack", np.append(np.nan, self.scores.error.held_out[1:]), palette.ACCENT
            ),
            chart_views.series("best member", best, palette.SECOND_ACCENT, dashed=True),
        ]
        view = chart_views.error_curves(self.problem, "members", self.steps, lines)
        return view | {"title": f"Held-out {self.error_name}"}

    def _members(self, look: ViewSelection) -> list[Json]:
        plane = feature_plane(self.fit, look.columns[:1], self.label)
        grid = plane.grid(len(self.steps), self.tree_count)
        members = zip(self.names, _COLORS, self.model.member_outputs(grid.features), strict=False)
        lines = [
            picture_line(
                plane, grid.averaged(own)[None, :, self.label], color, name, thin=True, since=step
            )
            for step, (name, color, own) in enumerate(members, 1)
        ]
        stacked = [grid.averaged(stage)[:, self.label] for stage in self.stages(grid.features)]
        lines.append(picture_line(plane, np.array(stacked), palette.ACCENT, "Stack"))
        picture = curve_picture(plane, grid, lines) | {"title": "Each member’s prediction"}
        pages = [["No member has joined yet."], *map(self._weights, range(1, self.last + 1))]
        return [picture, views.sheet("The meta-model’s weights", pages)]

    def _weights(self, step: int) -> list[Any]:
        weights, rows = self.model.member_weights(step), self.problem.training_rows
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
                ("Member", "weight", "unseen", "held-out"), cells, bars=bars, highlighted=[step]
            ),
            f"{kind} sets the weights from the members’ predictions for "
            f"{counted(len(self.model.unseen_rows_), 'training row')} that they were not fitted "
            f"to. “Unseen” is their {self.error_name} on those rows.",
            "Each member has fixed settings of its own, not those of the other pages.",
        ]

    def _agreement(self, _: ViewSelection) -> list[Json]:
        rows = self.problem.held_out_rows
        outputs = self.outputs[:, rows]
        if self.problem.classes:
            answers = np.array([most_probable_class(own) for own in outputs])
            alike, what = (answers[:, None] == answers).mean(axis=2), "Same class"
        else:
            alike, what = (
                error_correlations(outputs, true_outputs(self.fit)[rows]),
                "Misses correlate",
            )
        text = percent if self.problem.classes else "{:.2f}".format
        stacks = [stage[rows, self.label] for stage in self.stages(self.fit.features)]
        pages: list[list[Any]] = [["No member has joined yet."]]
        for step in range(1, self.last + 1):
            names, guesses = self.names[:step], outputs[:step, :, self.label]
            pairs = [(name, *map(text, alike[at, :step])) for at, name in enumerate(names)]
            disputed = np.argsort(-np.ptp(guesses, axis=0), kind="stable")[:_ROWS_LISTED]
            cells = [
                (
                    self.row_name(rows[at]),
                    *map(self.figure, [*guesses[:, at], stacks[step][at]]),
                    shortened(self.actual(rows[at]), 14),
                )
                for at in disputed
            ]
            pages.append(
                [
                    views.number_table((what, *names), pairs),
                    "Members that go wrong on different rows have the most to offer each other.",
                    views.number_table(
                        (f"Most disputed: {self.subject}", *names, "Stack", "actual"), cells
                    ),
                ]
            )
        return [views.sheet("How far the members agree on held-out rows", pages)]

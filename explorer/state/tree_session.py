"""The visitor's current tree: the sliders' tree, with its edits and its pruning."""

from dataclasses import dataclass
from typing import Any

from engine import progress
from engine.editing.steps import EditedFit, Pruning, apply_step
from engine.models.single_tree import DEPTHS, SingleTree
from engine.problem.problem import fit_model
from engine.render.tree_growth import TreeScores
from explorer.runtime import startup, work
from explorer.state.choice import ChosenProblem
from explorer.state.history import History, Steps
from explorer.state.model_settings import ModelSpec, spec_for
from explorer.state.session import record


@dataclass(frozen=True, eq=False)
class TreeSession:
    chosen: ChosenProblem
    spec: ModelSpec

    @property
    def has_tree(self) -> bool:
        """MARS has terms instead, which cannot be edited or pruned by hand."""
        return issubclass(self.spec.estimator, SingleTree)

    @property
    def history(self) -> History:
        """One for each table, target and algorithm, so that no change of these loses any work."""
        histories = record("histories", self.chosen.opened.source.name)
        name = self.chosen.problem.target_name, self.spec.estimator.__name__
        return histories.setdefault(name, History())

    def overridden_settings(self, pruning: Pruning | None) -> dict[str, Any]:
        """The settings that a pruning takes over from the sliders."""
        if pruning is None:
            return {}
        assert issubclass(self.spec.estimator, SingleTree)
        return self.spec.estimator.UNPRUNED | ({"max_depth": None} if pruning.overgrown else {})

    def key(self, steps: Steps, pruning: Pruning | None) -> work.Key:
        spec = self.spec.with_settings(**self.overridden_settings(pruning))
        return self.chosen.key.plus(spec.identity, pruning and pruning.validation_share, steps)

    def edited_fit(self, steps: Steps, pruning: Pruning | None) -> EditedFit:
        """Grown as `pruning` needs it, then taken through the steps from the last one at hand."""

        def grow() -> EditedFit:
            problem, spec = (
                self.chosen.problem,
                self.spec.with_settings(**self.overridden_settings(pruning)),
            )
            if not pruning and (cut := self._cut_from_deeper()):
                return cut
            return EditedFit(
                fit_model(pruning.rows_for(problem) if pruning else problem, spec.build())
            )

        startup.wait_for("split explanations")
        counts = range(len(steps), 0, -1)
        done = next((n for n in counts if work.cached(self.key(steps[:n], pruning))), 0)
        earlier = work.compute(self.key(steps[:done], pruning), grow, "Growing the tree")

        def finish() -> EditedFit:
            shaped = earlier
            for number in range(done, len(steps)):
                progress.report((number - done) / (len(steps) - done))
                shaped = apply_step(shaped, steps[number])
            return shaped

        return work.compute(self.key(steps, pruning), finish, "Editing the tree", may_ask=False)

    def _cut_from_deeper(self) -> EditedFit | None:
        depth = self.spec.settings.get("max_depth")
        for other in DEPTHS[DEPTHS.index(depth) + 1 :] if depth in DEPTHS else ():
            deeper = work.cached(
                TreeSession(self.chosen, self.spec.with_settings(max_depth=other)).key((), None)
            )
            if isinstance(deeper, EditedFit) and (model := deeper.fit.model.shallower(depth)):
                return EditedFit(deeper.fit.of(model))
        return None

    def current(self) -> EditedFit:
        return self.edited_fit(self.history.steps, self.history.pruning)

    def scores(self, steps: Steps = (), pruning: Pruning | None = None) -> TreeScores:
        """By default, of the automatic tree."""
        fitted = self.edited_fit(steps, pruning).fit
        return work.compute(
            self.key(steps, pruning).plus("standing"), lambda: TreeScores.of(fitted)
        )


def tree_session_for(chosen: ChosenProblem) -> TreeSession:
    spec = spec_for("tree", chosen)
    return TreeSession(chosen, spec.with_leaf_cap())

"""The visitor's current tree: the tree that the settings grow, with its edits and its pruning."""

from dataclasses import dataclass
from typing import Any, cast

from engine import progress
from engine.editing.steps import EditedFit, Pruning, apply_step
from engine.models.checks import narrow
from engine.models.registry import FAMILIES, family_of
from engine.models.single_tree import DEPTHS, SingleTree
from engine.problem.fitted_elsewhere import recounted
from engine.problem.problem import fit_model
from engine.render.tree_growth import TreeScores
from explorer.runtime import startup, work
from explorer.state import saved_model
from explorer.state.choice import ChosenProblem
from explorer.state.history import History, Steps
from explorer.state.model_settings import ModelSpec, spec_for
from explorer.state.saved_model import SavedModel


@dataclass(frozen=True, eq=False)
class TreeSession:
    """A problem and a single tree's settings, with the history of what was done to that tree.

    Several methods take a pruning beside the steps. It decides how the tree is grown before any
    step is applied, and the Prune page passes one that is not yet among the steps.
    """

    chosen: ChosenProblem
    spec: ModelSpec
    saved: SavedModel | None = None  # a tree from a file, which takes the place of a grown one

    @classmethod
    def of_saved(cls, saved: SavedModel) -> "TreeSession":
        """Return the session of a saved single tree, whose own settings grow any new branches."""
        model = saved.paired.model
        return cls(saved.chosen, ModelSpec(type(model), model.get_params()), saved)

    @property
    def has_tree(self) -> bool:
        """Whether the model can be edited and pruned by hand. MARS, which has terms, cannot."""
        return self.spec.family.editable

    @property
    def history(self) -> History:
        """The history for this table, target and algorithm. Changing one of them loses no work."""
        trees = self.chosen.target_choices.trees
        name = self.saved.file.digest if self.saved else self.spec.estimator.__name__
        return trees.setdefault(name, History())

    def overridden_settings(self, pruning: Pruning | None) -> dict[str, Any]:
        """Return the settings that a pruning fixes, so that it starts from an unpruned tree."""
        if pruning is None:
            return {}
        estimator = cast(type[SingleTree], self.spec.estimator)  # the family is editable
        return estimator.UNPRUNED | (estimator.OVERGROWN if pruning.overgrown else {})

    def key(self, steps: Steps, pruning: Pruning | None) -> work.Key:
        """Return the cache key of `edited_fit(steps, pruning)`."""
        validation_share = pruning and pruning.validation_share
        return self.chosen.key.plus(self._spec_for(pruning).identity, validation_share, steps)

    def edited_fit(self, steps: Steps, pruning: Pruning | None) -> EditedFit:
        """Grow the tree as the pruning needs it, and apply the steps.

        It starts from the longest run of these steps that is cached, so a new edit costs one step.
        """
        if self.spec.kernels == FAMILIES["cart"].kernels and pruning is None:
            startup.prepare_for_tree(self.chosen.problem.inputs.size)
        else:
            startup.wait_for(self.spec.kernels)
        counts = range(len(steps), 0, -1)
        done = next((n for n in counts if work.cached(self.key(steps[:n], pruning))), 0)
        start = work.compute(
            self.key(steps[:done], pruning), lambda: self._grow(pruning), "Growing the tree"
        )

        def apply_remaining() -> EditedFit:
            edited = start
            for index in range(done, len(steps)):
                progress.report((index - done) / (len(steps) - done))
                edited = apply_step(edited, steps[index])
            return edited

        key = self.key(steps, pruning)
        return work.compute(key, apply_remaining, "Editing the tree", may_ask=False)

    def current(self) -> EditedFit:
        """Return the tree with the steps of its history."""
        return self.edited_fit(self.history.steps, self.history.pruning)

    def scores(self, steps: Steps = (), pruning: Pruning | None = None) -> TreeScores:
        """Return the scores of the tree after these steps; by default, of the automatic tree."""
        fit = self.edited_fit(steps, pruning).fit
        return work.compute(self.key(steps, pruning).plus("scores"), lambda: TreeScores.of(fit))

    def _spec_for(self, pruning: Pruning | None) -> ModelSpec:
        return self.spec.with_settings(**self.overridden_settings(pruning))

    def _grow(self, pruning: Pruning | None) -> EditedFit:
        """Grow the tree, on the rows that the pruning does not keep back for validation."""
        problem = pruning.rows_for(self.chosen.problem) if pruning else self.chosen.problem
        if self.saved:
            return EditedFit(recounted(self.saved.paired.fit_on(problem)))
        if not pruning and (truncated := self._truncate_deeper_tree()):
            return truncated
        return EditedFit(fit_model(problem, self._spec_for(pruning).build()))

    def _truncate_deeper_tree(self) -> EditedFit | None:
        """Cut a cached deeper tree to this depth, if there is one and that equals a fresh fit."""
        depth = self.spec.settings.get("max_depth")
        if depth is None or depth not in DEPTHS:
            return None
        for other in DEPTHS[DEPTHS.index(depth) + 1 :]:
            session = TreeSession(self.chosen, self.spec.with_settings(max_depth=other))
            deeper = work.cached(session.key((), None))
            if not isinstance(deeper, EditedFit):
                continue
            if model := narrow(deeper.fit.model, SingleTree).shallower(depth):
                return EditedFit(deeper.fit.of(model))
        return None


def tree_session_for(chosen: ChosenProblem) -> TreeSession:
    """Return the session of the single tree that the visitor has chosen and set."""
    saved = saved_model.current(chosen)
    if saved and family_of(saved.paired.model).editable:
        return TreeSession.of_saved(saved)
    return TreeSession(chosen, spec_for("tree", chosen).with_leaf_cap())

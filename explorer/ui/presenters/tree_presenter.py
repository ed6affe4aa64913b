"""The views that Grow and Prune show of one fitted tree, all on one playback."""

from dataclasses import dataclass

from engine.problem.problem import Fit
from engine.render import views
from engine.render.tree_context import TreeContext
from engine.render.tree_growth import TreeScores, growth_animation
from engine.render.view_types import HeadlineView, StageView
from engine.tree.timeline import Timeline
from explorer.ui.presenters import chart_views
from explorer.ui.presenters.chart_types import CurvesView, PictureView
from explorer.ui.presenters.pictures import feature_plane, tree_picture


@dataclass(frozen=True, eq=False)
class TreePresenter:
    """A tree's headline, canvas and charts, over the steps of its growth or its pruning."""

    context: TreeContext
    timeline: Timeline
    playback: views.Playback
    headline: HeadlineView
    stage: StageView
    errors: CurvesView

    def picture(self, columns: tuple[int, ...]) -> PictureView:
        """Return the tree's regions or curve on these columns. A clicked row shows its path."""
        plane = feature_plane(self.context.fit, columns)
        leaves = self.context.assignments.heaviest[plane.rows].tolist()
        return tree_picture(plane, self.context.tree, self.timeline) | {"leaves": leaves}


def growth_presenter(fit: Fit, automatic: TreeScores | None = None) -> TreePresenter:
    """Return the views of a tree's growth: `growth_animation`, and a chart of its errors."""
    growth = growth_animation(fit, automatic)
    leaves = growth.timeline.leaf_counts
    lines = chart_views.held_out_and_training(growth.error)
    errors = chart_views.error_curves(
        fit.problem, "leaves", leaves, lines, log=views.has_many_steps(leaves)
    )
    return TreePresenter(
        growth.context, growth.timeline, growth.playback, growth.headline, growth.stage, errors
    )

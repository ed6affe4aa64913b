"""The Apply page, which answers: what do I tell my manager, and how do I score new rows?"""

from collections.abc import Callable
from functools import partial

from engine.export.spreadsheet import csv_bytes
from engine.inspection.segments import segments_of
from engine.problem.problem import Fit
from engine.render import views
from engine.render.phrasing import Phrasing
from engine.render.segments import segments_finding, segments_view
from engine.render.views import single_frame
from explorer.features.apply import importance_views, segment_views
from explorer.features.apply.exports import show_exports
from explorer.features.apply.new_file import show_new_file
from explorer.features.apply.one_row import show_one_row
from explorer.features.apply.shap_views import summary_view
from explorer.runtime import startup
from explorer.state.choice import ChosenProblem
from explorer.state.session import view_state
from explorer.ui.findings import show_animated_view, show_static_view
from explorer.ui.model_page_context import ModelPageContext, show_tabs
from explorer.ui.widgets import bound_widget, download


def page() -> None:
    show_tabs("apply", _tabs)


def _tabs(chosen: ChosenProblem) -> dict[str, Callable[[ModelPageContext], None]]:
    """Return the function that shows each tab, by the tab's name."""
    return {
        "Segments": _segments,
        **({"Rules": _rules} if chosen.problem.classes else {}),
        "Importance": _importance,
        "Dependence": _dependence,
        "SHAP": _shap,
        "One row": show_one_row,
        "Score": show_new_file,
        "Export": show_exports,
    }


def _phrasing(fit: Fit) -> Phrasing:
    return Phrasing(fit.model.schema_, fit.features)


def _segments(context: ModelPageContext) -> None:
    """Show the leaves as segments, and offer them as a CSV file."""
    label = context.class_index()
    surrogate = context.surrogate_tree
    fit = context.fit
    segments = context.compute(lambda _: segments_of(surrogate.fit, label), "segments", label)

    def make_view(fit: Fit) -> views.AnimatedView:
        headline = views.headline(*segments_finding(fit.problem, segments), views.final_scores(fit))
        return single_frame(headline, segments_view(surrogate, segments, _phrasing(fit)))

    with context.bar:
        download(
            "Segments",
            lambda: csv_bytes(segment_views.segments_table(fit.problem, segments, _phrasing(fit))),
            "segments.csv",
        )
    show_animated_view(context.compute(make_view, "segments view", label), context.top)


def _rules(context: ModelPageContext) -> None:
    """Show the rules that predict each class."""
    context.threshold_form()
    surrogate = context.surrogate_tree
    view = context.compute(
        lambda fit: segment_views.rules_view(surrogate, _phrasing(fit), views.final_scores(fit)),
        "rules",
    )
    show_animated_view(view, context.top)


def _importance(context: ModelPageContext) -> None:
    """Show the columns' importance, by the scorer that the visitor picks."""
    scorer = context.scorer()
    make_view = partial(importance_views.importance_view, scorer=scorer)
    show_static_view(
        context.compute(make_view, "importance", scorer.name, doing="Shuffling columns"),
        context.top,
    )


def _dependence(context: ModelPageContext) -> None:
    """Show the partial dependence on a column that the visitor picks."""
    index_by_name = {
        context.fit.model.schema_.columns[at].name: at for at in context.leading_columns
    }
    picked = view_state().for_table(context.chosen.opened.source.name)
    names = list(index_by_name)
    name = bound_widget(
        context.side.selectbox,
        "Column",
        picked,
        "dependence_column",
        names[0],
        key="dependence",
        link="column",
        options=names,
    )
    at = index_by_name[name]
    label = context.class_index()
    make_view = partial(importance_views.dependence_view, at=at, label=label)
    show_static_view(context.compute(make_view, "dependence", at, label), context.top)


def _shap(context: ModelPageContext) -> None:
    """Show the SHAP values of the held-out rows."""
    label = context.class_index()
    startup.wait_for("contributions")
    make_view = partial(summary_view, label=label)
    show_static_view(
        context.compute(make_view, "shap", label, doing="Sharing out predictions"), context.top
    )

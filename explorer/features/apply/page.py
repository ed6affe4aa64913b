"""Apply: what do I tell my manager, and how do I score new rows?"""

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
from explorer.state.session import record
from explorer.ui.findings import show_animated_view, show_static_view
from explorer.ui.model_page_context import ModelPageContext, show_tabs
from explorer.ui.widgets import bound_widget, download


def page() -> None:
    show_tabs("apply", _lenses)


def _lenses(chosen: ChosenProblem) -> dict[str, Callable[[ModelPageContext], None]]:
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
    label, guide, fit = context.class_index(), context.surrogate_tree, context.fit
    found = context.compute(lambda _: segments_of(guide.fit, label), "segments", label)

    def tell(fit: Fit) -> views.AnimatedView:
        headline = views.headline(*segments_finding(fit.problem, found), views.final_scores(fit))
        return single_frame(headline, segments_view(guide, found, _phrasing(fit)))

    with context.bar:
        download(
            "Segments",
            lambda: csv_bytes(segment_views.segments_table(fit.problem, found, _phrasing(fit))),
            "segments.csv",
        )
    show_animated_view(context.compute(tell, "segments told", label), context.top)


def _rules(context: ModelPageContext) -> None:
    context.threshold_form()
    guide = context.surrogate_tree
    study = context.compute(
        lambda fit: segment_views.rules_view(guide, _phrasing(fit), views.final_scores(fit)),
        "rules",
    )
    show_animated_view(study, context.top)


def _importance(context: ModelPageContext) -> None:
    measure = context.scorer()
    make = partial(importance_views.importance_view, measure=measure)
    show_static_view(
        context.compute(make, "importance", measure.name, doing="Shuffling columns"), context.top
    )


def _dependence(context: ModelPageContext) -> None:
    places = {context.fit.model.schema_.columns[at].name: at for at in context.leading_columns}
    picked, names = record("axes", context.chosen.opened.source.name), list(places)
    at = places[
        bound_widget(
            context.side.selectbox,
            "Column",
            picked,
            "dependence",
            names[0],
            "dependence",
            "column",
            options=names,
        )
    ]
    label = context.class_index()
    make = partial(importance_views.dependence_view, at=at, label=label)
    show_static_view(context.compute(make, "dependence", at, label), context.top)


def _shap(context: ModelPageContext) -> None:
    label = context.class_index()
    startup.wait_for("contributions")
    make = partial(summary_view, label=label)
    show_static_view(
        context.compute(make, "shap", label, doing="Sharing out predictions"), context.top
    )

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
from explorer.features.apply.shap_views import summary_exhibit
from explorer.runtime import startup
from explorer.state.choice import ChosenProblem
from explorer.ui.findings import show_animated_view, show_static_view
from explorer.ui.model_page_context import ModelPageContext, show_lenses
from explorer.ui.widgets import bound_widget, download, record


def page() -> None:
    show_lenses("apply", _lenses)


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


def _segments(desk: ModelPageContext) -> None:
    label, guide, fit = desk.label(), desk.guide, desk.fit
    found = desk.compute(lambda _: segments_of(guide.fit, label), "segments", label)

    def tell(fit: Fit) -> views.AnimatedView:
        headline = views.headline(*segments_finding(fit.problem, found), views.final_scores(fit))
        return single_frame(headline, segments_view(guide, found, _phrasing(fit)))

    with desk.bar:
        download(
            "Segments",
            lambda: csv_bytes(segment_views.segments_table(fit.problem, found, _phrasing(fit))),
            "segments.csv",
        )
    show_animated_view(desk.compute(tell, "segments told", label), desk.top)


def _rules(desk: ModelPageContext) -> None:
    desk.threshold_form()
    guide = desk.guide
    study = desk.compute(
        lambda fit: segment_views.rules_study(guide, _phrasing(fit), views.final_scores(fit)),
        "rules",
    )
    show_animated_view(study, desk.top)


def _importance(desk: ModelPageContext) -> None:
    measure = desk.measure()
    make = partial(importance_views.importance_exhibit, measure=measure)
    show_static_view(
        desk.compute(make, "importance", measure.name, doing="Shuffling columns"), desk.top
    )


def _dependence(desk: ModelPageContext) -> None:
    places = {desk.fit.model.schema_.columns[at].name: at for at in desk.leading_columns}
    picked, names = record("axes", desk.chosen.opened.source.name), list(places)
    at = places[
        bound_widget(
            desk.side.selectbox,
            "Column",
            picked,
            "dependence",
            names[0],
            "dependence",
            "column",
            options=names,
        )
    ]
    label = desk.label()
    make = partial(importance_views.dependence_exhibit, at=at, label=label)
    show_static_view(desk.compute(make, "dependence", at, label), desk.top)


def _shap(desk: ModelPageContext) -> None:
    label = desk.label()
    startup.wait_for("contributions")
    make = partial(summary_exhibit, label=label)
    show_static_view(desk.compute(make, "shap", label, doing="Sharing out predictions"), desk.top)

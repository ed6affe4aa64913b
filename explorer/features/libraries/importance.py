"""Compares three kinds of importance, with a column of noise to test them."""

from plotly.subplots import make_subplots

from engine.models.additive import divergence_note
from engine.problem.problem import Problem, fit_model
from engine.render import palette, views
from engine.render.views import fixed_score
from engine.render.wording import counted, percent
from explorer.features.libraries.boosting_fits import XGBSettings, lgbm_model
from explorer.features.libraries.recoding import with_noise_column
from explorer.ui.presenters.figures import apply_layout, names_axis
from explorer.ui.presenters.static_view import FIGURE_HEIGHT, Heading, StaticView, TextBlock

_MOST_COLUMNS = 18
_MEANINGS = {
    "gain": "How much the column’s splits lowered the training loss in all. XGBoost’s default is "
    "the mean of this per split.",
    "splits": "How often it was used. This is LightGBM’s default. A column of many values offers "
    "many cuts, one of which nearly always fits some noise.",
    "cover": "The hessian sum of the rows that its splits divided, whatever they gained.",
}


def importance_kinds_view(problem: Problem, settings: XGBSettings) -> StaticView:
    """Add a column of noise, and show each column's share of the gain, splits and cover."""
    noisy = with_noise_column(problem)
    model = fit_model(noisy, lgbm_model(noisy, settings)).model
    table = model.importances()
    if not table["splits"].any():
        finding = "These settings allow no tree a split", "Lower Leaf weight or Least gain."
        return StaticView(views.headline(*finding, []), [], [])
    shares = table / table.sum()
    noise = table.index[-1]
    ranks = table.rank(ascending=False, method="min").loc[noise].astype(int)
    order = shares.sort_values("gain", ascending=False, kind="stable").index
    shown = [name for at, name in enumerate(order) if at < _MOST_COLUMNS or name == noise]
    colors = [palette.class_colors(2)[1] if name == noise else palette.ACCENT for name in shown]
    titles = [name.capitalize() for name in _MEANINGS]
    figure = make_subplots(1, 3, shared_yaxes=True, subplot_titles=titles, horizontal_spacing=0.06)
    places = list(range(len(shown)))
    aside = list[TextBlock]()
    for at, (kind, meaning) in enumerate(_MEANINGS.items(), 1):
        bars = {
            "orientation": "h",
            "marker": {"color": colors},
            "showlegend": False,
            "hoverinfo": "x",
        }
        figure.add_bar(x=shares[kind][shown], y=places, **bars, row=1, col=at)
        aside += [Heading(kind), meaning]
    figure.update_yaxes(**names_axis(shown), autorange="reversed")
    figure.update_xaxes(tickformat=".0%", range=[0, shares.to_numpy().max() * 1.05], nticks=4)
    title = f"Pure noise takes {percent(shares['splits'][noise])} of the splits"
    by_splits = ranks["splits"]
    by_gain = ranks["gain"]
    columns = counted(len(table), "column")
    sentence = f"Of {columns} it is number {by_splits} by splits, and {by_gain} by gain."
    if not table["splits"][noise]:
        title = "No split is wasted on the noise"
        sentence = "With more rounds or leaves, some will be."
    scores = [fixed_score(f"noise’s {kind}", percent(shares[kind][noise])) for kind in _MEANINGS]
    figure = apply_layout(figure, min(FIGURE_HEIGHT, 120 + 45 * len(shown)))
    return StaticView(
        views.headline(title, sentence, scores), [figure], aside, warning=divergence_note(model)
    )

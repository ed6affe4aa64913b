"""One node: its rule, why it was split as it was, and its rows."""

import numpy as np
import streamlit as st

from engine.analysis.candidates import Candidates, candidates
from engine.native.arrays import Ints
from engine.render.split_figure import split_figure
from engine.render.tree_story import Told
from engine.render.wording import STOP_REASONS, counted, number, shortened
from engine.tree.conditions import path_conditions
from engine.tree.routing import rows_through
from engine.tree.structure import Stop
from explorer.choice import Chosen
from explorer.text import Markup, show, small_print, tag

_MOST_RIVALS = 5
_MOST_ROWS_LISTED = 1000


def why_this_split(told: Told, node: int) -> None:
    problem, model, tree = told.fit.problem, told.fit.model, told.tree
    _rule(told, node)
    if tree.is_leaf[node]:
        show(_section("Why it is a leaf"), tag("p", STOP_REASONS[Stop(tree.nodes["stop"][node])]))
        return
    training = model.prepare(*problem.training_data)
    rows = rows_through(tree, told.leaves[problem.training_rows], node)
    offers, at = candidates(model, training, rows), int(tree.split_column(node))
    chosen = next(offer for offer in offers if offer.column == at)
    column, weight = model.schema_.columns[at], float(tree.nodes["weight"][node])
    values = training.features[rows, at]
    show(tag("p", "Every cut on " if len(chosen.gains) else "Rows by ", tag("b", column.name)))
    figure = split_figure(column, values, training.target[rows], problem.classes, chosen, weight)
    st.plotly_chart(figure, key="split_figure", config={"displayModeBar": False})
    if gaps := int(np.isnan(values).sum()):
        side = "second" if tree.nodes["fallback"][node] else "first"
        small_print(f"{counted(gaps, 'row')} with no value took the {side} branch.")
    show(*_rivals(told, offers, chosen, weight), *_arithmetic(told, node))


def node_rows(told: Told, node: int, chosen: Chosen) -> None:
    problem = told.fit.problem
    _rule(told, node)
    rows: Ints = rows_through(told.tree, told.leaves, node)
    listed = rows[:_MOST_ROWS_LISTED]
    frame = chosen.opened.table.frame.iloc[problem.inputs.index[listed]]
    frame = frame[[problem.target_name, *problem.inputs.columns]]
    frame.index = np.where(problem.held_out[listed], "held out", "training")
    st.dataframe(frame, height=420, row_height=28, placeholder="")
    if len(listed) < len(rows):
        small_print(f"The first {len(listed):,} of {len(rows):,} rows.")


def _section(title: str) -> Markup:
    return tag("p", title, kind="section")


def _rule(told: Told, node: int) -> None:
    chips = [
        tag(
            "span",
            shortened(str(told.phrasing.phrase(test)), 160),
            title=str(told.phrasing.phrase(test, True)),
        )
        for test in path_conditions(told.tree, node)
    ]
    held_out = int(told.fit.problem.held_out[rows_through(told.tree, told.leaves, node)].sum())
    counts = f"{told.rows(node)} in training, {held_out:,} held out"
    rule = tag("div", *(chips or [tag("span", "All rows")]), kind="rule")
    show(rule, tag("p", counts, kind="small"))


def _rivals(
    told: Told, offers: list[Candidates], chosen: Candidates, weight: float
) -> list[Markup]:
    shown = [offer for offer in offers if np.isfinite(offer.best_gain)][:_MOST_RIVALS]
    if chosen.column not in [offer.column for offer in shown]:
        shown.append(chosen)
    cells = []
    for offer in shown:
        name, gain = told.fit.model.schema_.columns[offer.column].name, max(offer.best_gain, 0)
        length = f"width: {gain / (shown[0].best_gain or 1):.0%}"
        cells += [
            tag("span", name, title=name),
            tag("i", kind="chosen" * (offer is chosen), style=length),
            tag("span", number(gain / weight)),
        ]
    return [_section("Each column’s best gain"), tag("div", *cells, kind="rivals")]


def _arithmetic(told: Told, node: int) -> list[Markup]:
    nodes, criterion = told.tree.nodes, told.fit.model.criterion
    name = {"gini": "Gini", "squared_error": "Variance"}.get(criterion, "Entropy")
    weight, before = nodes["weight"][node], nodes["impurity"][node]
    terms = " + ".join(
        f"{number(nodes['weight'][child])}/{number(weight)} × {number(nodes['impurity'][child])}"
        for child in told.tree.children(node)
    )
    gain = nodes["gain"][node] / weight
    return [
        _section("The arithmetic" + ", in weights" * told.fit.problem.is_weighted),
        tag("p", f"{name} before: {number(before)}"),
        tag("p", f"After: {terms} = {number(max(before - gain, 0))}"),
        tag("p", tag("b", f"Gain: {number(gain)}")),
    ]

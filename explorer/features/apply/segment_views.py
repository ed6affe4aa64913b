"""Shows the rules that predict each class."""

from engine.data.reading.notes import quote
from engine.inspection.segments import rules_by_class
from engine.inspection.surrogate_tree import SurrogateTree
from engine.render import views
from engine.render.intervals import interval_table
from engine.render.phrasing import Phrasing
from engine.render.segments import (
    MAX_SEGMENTS_LISTED,
    fidelity_note,
    rule_chips,
    surrogate_footnote,
)
from engine.render.view_types import IntervalRow, Score
from engine.render.views import single_frame
from engine.render.wording import count_text, counted, percent


def rules_view(
    surrogate: SurrogateTree, phrasing: Phrasing, scores: list[Score]
) -> views.AnimatedView:
    """Show each class as the list of rules that predict it, the largest first."""
    problem = surrogate.fit.problem
    model = surrogate.fit.model
    rules = rules_by_class(model.tree_, model.decide(model.tree_.value))
    total = model.tree_.nodes["rows"][0]
    rows: list[IntervalRow] = []
    most_per_class = max(3, MAX_SEGMENTS_LISTED // len(rules))
    for label in sorted(rules, key=lambda label: label != problem.positive):
        class_rules = rules[label]
        name = quote(problem.classes[label], 24)
        for at, (rule, size) in enumerate(class_rules[:most_per_class]):
            cells = [count_text(size), percent(size / total)]
            rows.append(
                {
                    "name": "or" if at else f"{name} if",
                    "chips": rule_chips(rule, phrasing),
                    "cells": cells,
                    "joined": "and",
                    "opens": not at,
                }
            )
        if len(class_rules) > most_per_class:
            rows.append(
                {
                    "name": f"or {len(class_rules) - most_per_class:,} smaller rules",
                    "cells": ["", ""],
                    "faint": True,
                }
            )
    count = sum(map(len, rules.values()))
    never_predicted = [c for at, c in enumerate(problem.classes) if at not in rules]
    title = (
        f"{counted(model.tree_.leaf_count, 'leaf gives', 'leaves give')} {counted(count, 'rule')}"
    )
    sentence = "A row gets a class if it meets all the conditions of any one of its rules."
    if surrogate.fidelity is not None:
        sentence = "These are the rules of a small tree that imitates the model."
    elif never_predicted:
        others = f" or {len(never_predicted) - 1} more" if len(never_predicted) > 1 else ""
        sentence = f"No rule predicts {quote(never_predicted[0], 20)}{others}."
    note = (
        "Branches whose leaves all give one class are joined into one rule."
        + surrogate_footnote(rows)
        + fidelity_note(surrogate)
    )
    view = interval_table(("Rule", "Training rows", "Share", ""), rows, None, note, wordy=True)
    return single_frame(views.headline(title, sentence, scores), view)

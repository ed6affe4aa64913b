"""The teacher's guide gives the figures that the ready-made exercises really show."""

import re

import pytest

from engine.render.score_text import score_text
from explorer.runtime.paths import HOME
from explorer.state.exercises.catalog import READY_MADE
from explorer.state.exercises.problems import scorer_of
from tests.explorer.driving import go, kept, start, workspace
from tests.explorer.features.learn.exercises.classroom import (
    ONE_SPLIT,
    by_age,
    card,
    mark,
    marks,
    tree_history,
    write_file,
)

GUIDE = (HOME / "docs" / "teaching.md").read_text("utf-8")


def use_the_recommended_pruning(app):
    (button,) = (one for one in go(app, "prune").button if "Use the tree of" in one.label)
    button.click().run()


def tune(**settings):
    return lambda app: workspace(app).settings.update(
        {f"boosting:{name}": value for name, value in settings.items()}
    )


WORK = {
    "titanic-by-hand": {
        "A split on `sex`": lambda app: tree_history(app).push(ONE_SPLIT),
        "Then males split at `age` 9.5": lambda app: tree_history(app).push(by_age(9.5)),
    },
    "credit-pruning": {
        "Before pruning": lambda app: None,
        "The recommended pruning": use_the_recommended_pruning,
    },
    "diamonds-boosting": {
        "The starting settings": lambda app: None,
        "Learning rate 0.02": tune(learning_rate=0.02),
        "Learning rate 0.2, depth 5": tune(learning_rate=0.2, max_depth=5),
        "Learning rate 1, depth 8": tune(learning_rate=1.0, max_depth=8),
    },
}


@pytest.mark.parametrize("link", READY_MADE)
def test_the_guide_has_the_figures_of_the_card_and_of_the_marks(link):
    app = start("learn", exercise=link)
    files, cross_validated = {}, {}
    for name, do in WORK[link].items():
        do(app)
        workspace(app).attempt.file = ""
        files[name] = write_file(app, name)
        cross_validated[name] = re.search(r"Cross-validated \w+ ?: (\S+)", card(app))[1]
    scorer = scorer_of(READY_MADE[link], kept(app, "OnScreen").chosen.problem)
    rows = marks(mark(files))
    lines = []
    for name in (*files, "Automatic tree", "Baseline"):
        scores = rows[name].scores
        size = scores.model.split(", ")[1]
        training, held_out = (score_text(scorer, s) for s in (scores.training, scores.held_out))
        cells = [name, size, training, cross_validated.get(name, "–"), held_out]
        lines.append(f"| {' | '.join(cells)} |")
    assert "\n".join(lines) in GUIDE, "\n".join(lines)
    assert f"/learn?exercise={link}" in GUIDE

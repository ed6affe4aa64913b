"""A rare class is scored by AUC, and a model that never predicts it offers the remedy."""

from tests.explorer.driving import (
    look,
    notices,
    press,
    rows,
    start,
    text_of,
    upload,
    view,
    workspace,
)

# One row in ten is a case: three in ten where x is 0, and one in twenty elsewhere.
RARE = rows(
    "x,y", lambda n: f"{n % 5},{'yes' if n // 5 % 20 < (1 if n % 5 else 6) else 'no'}", 2000
)


def test_the_leading_score_is_auc_and_the_remedy_finds_the_cases():
    app = look(upload(start(), RARE), "apply", "Errors")
    headline = view(app, "headline")
    assert [score["label"] for score in headline["scores"]][::2] == ["held-out AUC", "guessing"]
    assert headline["title"] == "The model predicts “yes” for no held-out row"
    # At equal costs the cheapest threshold is no lower, so the advice must not be to lower it.
    assert "Raise the cost of a miss" in headline["sentence"]
    assert "This model never predicts “yes”" in text_of(app)
    press(app, "Set the threshold to the average, 0.10")
    assert workspace(app).tables["own:mine.csv"].targets["y"].decisions["yes"].threshold == 0.1
    assert "never predicts" not in text_of(app)
    assert view(app, "headline")["title"].startswith("The model finds ")


def test_only_the_segment_with_more_cases_is_confirmed_as_high():
    listed = view(look(upload(start(max_depth="1"), RARE), "apply", "Segments"), "intervals")[
        "rows"
    ]
    assert [row["tag"] for row in listed] == ["Confirmed", "Confirmed low"]


def test_pruning_uses_no_more_folds_than_the_rare_class_has_rows():
    app = start("prune", table="play_tennis", folds="10")  # 3 of the 10 training rows are "no"
    assert notices(app) == []
    app.session_state["prune:tabs"] = "Table"
    assert "3-fold" in view(app.run(), "table")["note"]

"""An upload, and a visitor who has worked on it."""

from datetime import date

from engine.editing.edits import Edit, NamedSplit
from engine.editing.steps import Pruning
from explorer.state.workspace import Filter
from tests.explorer.driving import (
    go,
    look,
    open_column,
    press,
    rows,
    upload,
    use_column,
    workspace,
)

SHOP = rows(
    "day;visits;plan;note;left",
    lambda n: (
        f"{n % 28 + 1}.0{n % 3 + 1}.2024;{-1 if n % 9 == 0 else n % 11};{'abc'[n % 3]};{n % 5};"
        + ("yes" if (n % 11 > 5) != (n % 3 == 0) or n % 17 == 0 else "no")
    ),
    200,
)


def worked_on(app):
    """Upload the table, and make a choice of every kind that a project or a script must keep."""
    go(upload(app, SHOP, "shop.csv"), "data")
    open_column(app, "visits")
    app.multiselect(key="column:missing").set_value(["-1"]).run()
    use_column(app, "note", False)
    app.toggle(key="balanced").set_value(True).run()
    app.number_input(key="seed").set_value(7).run()
    choices = workspace(app).tables["own:shop.csv"]
    choices.filters = [Filter("day", "date", high=date(2024, 3, 20))]
    go(app, "grow").select_slider(key="setting:tree:min_samples_leaf").set_value("3").run()
    history = choices.targets["left"].trees["CARTClassifier"]
    history.edit(Edit((), "split", NamedSplit("visits", "number", (2.5,), (), 2, 1), levels=3))
    history.prune(Pruning("errors", 0.01))
    press(go(app, "compare"), "Pin")
    look(app, "apply", "Errors").select_slider(key="threshold").set_value(0.3).run()
    return app

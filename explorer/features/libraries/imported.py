"""Shows a model that XGBoost or LightGBM saved, round by round, with a table's rows if they fit."""

import numpy as np
import pandas as pd

from engine.errors import InputError
from engine.models.imported import ImportedModel
from engine.native.arrays import Floats
from engine.render import palette, views
from engine.render.cards import step_cards
from engine.render.phrasing import Phrasing
from engine.render.scene import tree_scene
from engine.render.view_types import HeadlineView, Scene, StageView
from engine.render.wording import counted, number, percent, quoted, shortened
from engine.tree import timeline
from engine.tree.routing import leaves_of
from engine.tree.structure import Tree
from explorer.ui.presenters.ensemble_presenter import members_pane

_MOST_COLUMNS_LISTED = 15


class ImportedPresenter:
    """Presents the trees of an imported model for one of its outputs."""

    def __init__(
        self, model: ImportedModel, frame: pd.DataFrame, inputs: list[str], output: int
    ) -> None:
        """Encode the table's rows for the model, if it has the model's columns.

        Columns match by name. A model without names takes the table's `inputs` in order.
        """
        self.model = model
        self._output = output
        self.last = model.member_count
        self.playback = views.playback(np.arange(self.last + 1), 1, even=True)
        self.features: Floats | None = None
        try:
            self.features = model.encode(
                frame if model.schema_.named else frame[inputs], warn=False
            )
            how = "name" if model.schema_.named else "position"
            self._rows_note = (
                f"Cards count the table’s {counted(len(frame), 'row')}, matched by {how}."
            )
        except InputError as error:
            counts_name = "training rows" if model.saved.counts_rows else "cover"
            self._rows_note = f"Cards show the file’s {counts_name}. {shortened(str(error), 160)}"
        self._phrasing = None if self.features is None else Phrasing(model.schema_, self.features)

    @property
    def headline(self) -> HeadlineView:
        saved = self.model.saved
        scores = [
            views.count_score("rounds", [self.last]),
            views.count_score("columns", [len(saved.columns)]),
        ]
        return views.headline(
            f"A saved {saved.library} model: {saved.objective}", self._rows_note, scores
        )

    def _tree(self, step: int) -> Tree:
        return self.model.ensemble_.trees[step - 1][self._output]

    def _scene(self, tree: Tree, step: int) -> Scene:
        """Return a tree's scene, which counts the table's rows if they could be encoded."""
        if self.features is not None:
            leaf_counts = np.bincount(leaves_of(tree, self.features), minlength=len(tree))
            tree = tree.with_nodes(rows=tree.summed_upwards(leaf_counts))
        adds_to = self.model.ensemble_.loss.score_label.format(output=self._output)
        largest = float(np.abs(tree.value).max()) or 1.0
        cards = step_cards(tree.value[:, 0], largest, adds_to, palette.ramp(2))
        phrasing = self._phrasing or Phrasing.without_rows(self.model.schema_, tree)
        scene = tree_scene(tree, cards, phrasing, timeline.whole(tree))
        if self.features is None and not self.model.saved.counts_rows:
            for node in scene["nodes"]:
                node["size"] = f"cover {number(node['rows'])}"
        return scene

    def stage(self, requested: int) -> StageView:
        """Return the trees near the requested round, beside a table of the columns' importance."""
        start = f"Every score begins at {number(self.model.ensemble_.start[self._output])}."
        if self.model.saved.library == "LightGBM":
            start = "LightGBM keeps its starting constant in the leaves of the first tree."
        captions = [("The start.", start)]
        columns = self.model.schema_.columns
        for step in range(1, self.last + 1):
            tree = self._tree(step)
            text = f"{counted(tree.leaf_count, 'leaf', 'leaves')}, to a depth of {tree.depth}."
            if len(tree) > 1:
                text += f" It splits first on {quoted(columns[tree.split_column(0)].name)}."
            captions.append((f"Round {step}.", f"{text} {start}" if step == 1 else text))
        table = self.model.importances().sort_values("gain", ascending=False, kind="stable")
        shares = (table["gain"] / (table["gain"].sum() or 1))[:_MOST_COLUMNS_LISTED]
        cells = [
            (name, percent(share), f"{table['splits'][name]:,}") for name, share in shares.items()
        ]
        bars = views.compact_floats(shares.to_numpy() / (shares.max() or 1))
        sheet = views.sheet(
            "Importance", [[views.number_table(("Column", "gain", "splits"), cells, bars=bars)]]
        )
        marks = [f"round {step} of {self.last}" for step in range(self.last + 1)]
        pane = members_pane(self.last, requested, self._tree, self._scene)
        return views.stage([pane, sheet], captions, marks, verb="Play")

"""Shows an imported ensemble tree by tree, with the counts of a table's rows if it has them."""

import numpy as np

from engine.data.reading.notes import quote
from engine.models.base import Estimator
from engine.models.checks import narrow
from engine.models.imported import ImportedModel
from engine.models.registry import family_of
from engine.native.arrays import Floats
from engine.render import views
from engine.render.model_summary import importance_view, model_scene
from engine.render.on_rows import SceneMaker
from engine.render.view_types import HeadlineView, Scene, Score, StageView
from engine.render.wording import counted, number
from engine.tree import timeline
from engine.tree.structure import Tree
from explorer.ui.presenters.ensemble_presenter import members_pane


class ImportedPresenter:
    """Presents the trees of an imported model. Of a boosted one, it shows those for one output."""

    def __init__(self, model: Estimator, features: Floats | None, output: int) -> None:
        self.model = model
        self._output = output
        self._boosted = narrow(model, ImportedModel) if family_of(model).additive else None
        self._maker = None if features is None else SceneMaker(model, features)
        self._counts_cover = bool(self._boosted and not self._boosted.saved.counts_rows)
        self._member = "round" if self._boosted else "tree"
        self.last = model.member_count
        self.playback = views.playback(np.arange(self.last + 1), 1, even=True)

    def headline(self, scores: list[Score]) -> HeadlineView:
        """Return the headline, with the model's scores on the table if it has any."""
        title = "A scikit-learn forest"
        if self._boosted:
            title = f"A saved {self._boosted.saved.library} model: {self._boosted.saved.objective}"
        sentence = f"Cards show the file’s {'cover' if self._counts_cover else 'training rows'}."
        if self._maker:
            sentence = f"Cards count the table’s {counted(len(self._maker.features), 'row')}."
        size = views.count_score(f"{self._member}s", [self.last])
        return views.headline(title, sentence, [*scores, size])

    def _tree(self, step: int) -> Tree:
        if self._boosted:
            return self._boosted.ensemble_.trees[step - 1][self._output]
        return self.model.tree(step - 1)

    def _scene(self, tree: Tree, step: int) -> Scene:
        if self._maker:
            return self._maker.counted(tree, timeline.whole(tree), self._output)
        scene = model_scene(self.model, tree, timeline.whole(tree), self._output)
        for node in scene["nodes"] if self._counts_cover else ():
            node["size"] = f"cover {number(node['rows'])}"
        return scene

    def _start(self) -> str:
        if not self._boosted:
            return "The forest predicts the average of its trees."
        if self._boosted.saved.library == "LightGBM":
            return "LightGBM keeps its starting constant in the leaves of the first tree."
        return f"Every score begins at {number(self._boosted.ensemble_.start[self._output])}."

    def stage(self, requested: int) -> StageView:
        """Return the trees near the requested one, beside a table of the columns' importance."""
        start, columns = self._start(), self.model.schema_.columns
        captions = [("The start.", start)]
        for step in range(1, self.last + 1):
            tree = self._tree(step)
            text = f"{counted(tree.leaf_count, 'leaf', 'leaves')}, to a depth of {tree.depth}."
            if len(tree) > 1:
                text += f" It splits first on {quote(columns[tree.split_column(0)].name)}."
            lead = f"{self._member.capitalize()} {step}."
            captions.append((lead, f"{text} {start}" if step == 1 else text))
        sheet = importance_view(self.model) | {"title": "Importance"}
        marks = [f"{self._member} {step} of {self.last}" for step in range(self.last + 1)]
        pane = members_pane(self.last, requested, self._tree, self._scene)
        return views.stage([pane, sheet], captions, marks, verb="Play")

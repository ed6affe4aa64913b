"""What a report says, whether it is then written as slides, a workbook, a page or a picture."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from engine.caching import cached_property
from engine.data.preparing.steps import Derive, steps_for
from engine.data.reading.notes import quote
from engine.evaluation.final_model import held_out_scores, provenance_for, tree_with_training_rates
from engine.inspection.chosen_segments import ChosenSegments, chosen_segments_of
from engine.inspection.gains import Gains, proposed_segments
from engine.inspection.segments import segments_of
from engine.inspection.surrogate_tree import surrogate_tree_for
from engine.models.base import Estimator
from engine.models.checks import positive_index
from engine.models.registry import family_of
from engine.models.threshold import threshold_of
from engine.problem.problem import Fit
from engine.problem.provenance import HeldOutScore, Provenance, provenance_of
from engine.render.gains import gains_finding, ranking_sentence
from engine.render.model_summary import model_scene
from engine.render.phrasing import Phrasing
from engine.render.problem_text import problem_summary, scope_notes
from engine.render.score_text import score_text
from engine.render.segments import fidelity_note, with_choices
from engine.render.tree_context import TreeContext
from engine.render.view_types import Scene
from engine.render.wording import counted, isolated, number, shortened, threshold_text
from engine.tree import timeline

MAX_TITLE_LENGTH = 120
MAX_NOTES_LENGTH = 4000


class ReportHeading(NamedTuple):
    """What the author adds to a report. `table_title` names the data."""

    title: str = ""
    author: str = ""
    notes: str = ""
    table_title: str = ""


class ScoreRow(NamedTuple):
    """One metric, with its value under each of the report's `score_headings`."""

    metric: HeldOutScore
    values: tuple[float, ...]


def gains_for(fit: Fit, positive: object = None) -> Gains:
    """Measure a model's segments on a problem's held-out rows, with the choices that it carries.

    Its ticks and campaign hold only for the class that they were made for. Otherwise the proposed
    segments are ticked.
    """
    problem, model = fit.problem, fit.model
    chosen = chosen_segments_of(model)
    label = chosen.label if chosen else problem.positive
    if positive is not None:
        label = positive_index(model, positive)
    provenance = provenance_of(model)
    if provenance and provenance.fitted_to == "rates" and problem.has_training_rows:
        tree = tree_with_training_rates(fit)  # the tree as it was tested
        fit = fit.of(model.with_tree(tree))
    surrogate = surrogate_tree_for(fit)
    segments = segments_of(surrogate.fit, label)
    if not (chosen and chosen.label == label):
        chosen = ChosenSegments(label, names=chosen.names if chosen else {})
        chosen = replace(chosen, ticked=proposed_segments(problem, segments, chosen.campaign))
    return Gains(surrogate, segments, chosen)


@dataclass(frozen=True, eq=False)
class ReportContent:
    """The findings on one model. `fit` pairs it with the rows on which they are measured."""

    fit: Fit
    gains: Gains
    heading: ReportHeading = ReportHeading()
    is_on_fitted_rows: bool = False  # whether the model is known to have been fitted to those rows

    @property
    def model(self) -> Estimator:
        return self.fit.model

    @property
    def title(self) -> str:
        """The author's title, or else one that names the target."""
        title = " ".join(self.heading.title.split())
        return title or f"What predicts {self._target_text}"

    @property
    def author(self) -> str:
        return " ".join(self.heading.author.split())

    @property
    def notes(self) -> list[str]:
        """The paragraphs of the author's notes."""
        return [line.strip() for line in self.heading.notes.splitlines() if line.strip()]

    @cached_property
    def finding(self) -> tuple[str, str]:
        """A title and a sentence on what the ticked segments hold."""
        title, sentence = gains_finding(self.gains)
        if not self.gains.ticked.segments or len(self.gains.rows) == 1:
            sentence = ranking_sentence(self.gains)  # in place of advice on using the app
        if self.is_on_fitted_rows:
            sentence += " The model was fitted to these very rows, so that flatters it."
        return title, sentence

    @property
    def origin(self) -> str:
        """A sentence on which rows the model was fitted to."""
        sentences = [self._provenance.sentence] if self._provenance else []
        if not (self.fit.problem.has_training_rows or self.is_on_fitted_rows):
            rows = counted(len(self.fit.problem.target), "given row")
            sentences.append(
                f"The segments are measured on {rows}, which is a fair test only if the model was "
                "not fitted to them."
            )
        return " ".join(sentences)

    @cached_property
    def phrasing(self) -> Phrasing:
        if self.fit.problem.has_training_rows:
            return self._tree_context.phrasing
        return Phrasing.without_rows(self.model.schema_, self.gains.tree)

    @cached_property
    def scene(self) -> Scene:
        """The tree of the segments, with their ticks and names."""
        gains, problem = self.gains, self.fit.problem
        steps = timeline.whole(gains.tree)
        if problem.has_training_rows:
            scene = self._tree_context.scene(steps)
        else:
            model = gains.surrogate.fit.model
            scene = model_scene(model, gains.tree, steps, 0, problem.predicted_name, self._label)
        if gains.surrogate.holds_predictions:
            subject = problem.predicted_name
            if self._label is not None:
                subject = f"probability of {quote(problem.classes[self._label])}"
            scene["legend"] = scene["legend"] | {"title": f"Mean predicted {isolated(subject)}"}
        return with_choices(scene, gains.tree, gains.chosen)

    @property
    def score_headings(self) -> tuple[str, ...]:
        return self._scores[0]

    @property
    def scores(self) -> list[ScoreRow]:
        return self._scores[1]

    @property
    def score_texts(self) -> list[list[str]]:
        """The table of scores as text: each metric's name, and then its values."""
        return [
            [metric.name, *(score_text(metric, value) for value in values)]
            for metric, values in self.scores
        ]

    @cached_property
    def method(self) -> list[tuple[str, str]]:
        """Each topic of the data and the method, with a few sentences on it."""
        problem, model = self.fit.problem, self.model
        inputs = counted(model.n_features_in_, "column")
        data = f"Predicting {self._target_text} from {inputs}."
        if self.heading.table_title:
            data = f"{isolated(self.heading.table_title)}. {data}"
        if problem.has_training_rows:
            data += f" {problem_summary(problem)[1]}"
        settings = shortened(" ".join(repr(model).split()).partition("(")[2][:-1], 240)
        described = [f"{family_of(model).title}, with {settings or 'its default settings'}."]
        if threshold := threshold_of(model):
            name = quote(problem.classes[threshold.label])
            described += [f"It predicts {name} from a probability of"]
            described += [f"{threshold_text(threshold.chance)}."]
        topics = {
            "Data": data,
            "Preparation": self._steps_text,
            "Model": " ".join([*described, *scope_notes(problem)]),
            "Rows used": self.origin,
            "Segments": ranking_sentence(self.gains) + fidelity_note(self.gains.surrogate),
            "Campaign": self._campaign_text,
        }
        return [(topic, text) for topic, text in topics.items() if text]

    @cached_property
    def _provenance(self) -> Provenance | None:
        """The model's own record, or else that of this fit if it has its training rows."""
        provenance = provenance_of(self.model)
        if not provenance and self.fit.problem.has_training_rows:
            return provenance_for(self.fit, "training")
        return provenance

    @property
    def _label(self) -> int | None:
        return self.gains.segments.label if self.fit.problem.classes else None

    @property
    def _target_text(self) -> str:
        name = self.fit.problem.predicted_name
        return quote(name) if name else "the target"

    @cached_property
    def _tree_context(self) -> TreeContext:
        return TreeContext(self.gains.surrogate.fit, self.gains.tree, self._label)

    @cached_property
    def _scores(self) -> tuple[tuple[str, ...], list[ScoreRow]]:
        """The scores of the held-out test if that is on record, and those on any new rows."""
        if not (provenance := self._provenance):
            rows = [ScoreRow(s, (s.held_out, s.baseline)) for s in held_out_scores(self.fit)]
            return ("given rows", "baseline"), rows
        headings = "held out", "training", "baseline"
        rows = [ScoreRow(s, (s.held_out, s.training, s.baseline)) for s in provenance.scores]
        if self.fit.problem.has_training_rows or self.is_on_fitted_rows:
            return headings, rows
        given = {score.name: score.held_out for score in held_out_scores(self.fit)}
        rows = [ScoreRow(one, (*values, given.get(one.name, np.nan))) for one, values in rows]
        return (*headings, "given rows"), rows

    @property
    def _steps_text(self) -> str:
        schema = self.model.schema_
        names = {self.fit.problem.target_name, *(column.name for column in schema.columns)}
        return " ".join(
            f"{quote(step.name)} is {shortened(step.formula, 120)}."
            if isinstance(step, Derive)
            else f"{quote(step.table)} is joined on {quote(step.key)}."
            for step in steps_for(schema.choices.steps, names)[0]
        )

    @property
    def _campaign_text(self) -> str:
        campaign = self.gains.chosen.campaign
        sentences = []
        if campaign.value is not None:
            unit = "A case" if self.fit.problem.classes else "One unit of the target"
            value, cost = number(campaign.value, 12), number(campaign.cost or 0, 12)
            sentences.append(f"{unit} is worth {value}, and a contact costs {cost}.")
        if campaign.budget is not None:
            sentences.append(f"The budget is {counted(campaign.budget, 'row')}.")
        return " ".join(sentences)

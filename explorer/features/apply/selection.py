"""The visitor's ticks and names as they apply to the current model, and the final model."""

from dataclasses import dataclass, replace

import msgspec

from engine.caching import cached_property
from engine.evaluation.final_model import provenance_for, refitted_to_all_rows
from engine.inspection.chosen_segments import Campaign, ChosenSegments, with_chosen_segments
from engine.inspection.gains import Gains, proposed_segments
from engine.inspection.segment_rules import SegmentRules
from engine.inspection.segments import Segmentation, segments_of
from engine.inspection.surrogate_tree import SurrogateTree
from engine.models.base import Estimator
from engine.models.calibration import with_calibration
from engine.problem.problem import Fit
from engine.problem.provenance import FittedTo, with_provenance
from engine.render.view_types import Message
from engine.statistics.conformal import Calibration
from engine.tree.building import with_levels_of
from explorer.features.apply.ranges_panel import chosen_calibration
from explorer.runtime import work
from explorer.state.session import workspace
from explorer.state.workspace import CampaignChoices, SegmentChoices, compacted
from explorer.ui.canvas import ticks_in
from explorer.ui.model_page_context import ModelPageContext


@dataclass(frozen=True, eq=False)
class FinalModel:
    """The parts of the model that is exported. It needs no session, so a download can use it."""

    tested: Fit
    fitted: Estimator  # the tested model, or that model after it has learnt from all rows
    fitted_to: FittedTo
    chosen: ChosenSegments
    calibration: Calibration | None

    @cached_property
    def model(self) -> Estimator:
        """The model with its chosen segments, its ranges and its provenance."""
        chosen = self.chosen
        if chosen.surrogate and self.fitted_to == "all":
            schemas = self.tested.model.schema_, self.fitted.schema_
            chosen = replace(chosen, surrogate=with_levels_of(chosen.surrogate, *schemas))
        model = with_calibration(with_chosen_segments(self.fitted, chosen), self.calibration)
        return with_provenance(model, provenance_for(self.tested, self.fitted_to))

    @property
    def fit(self) -> Fit:
        """That model with the tested one's rows. A fit to all rows may know further levels."""
        problem = self.tested.problem
        if self.fitted_to != "all":
            return self.tested.of(self.model)
        return Fit(problem, self.model, self.model.encode(problem.inputs, warn=False))


@dataclass(frozen=True, eq=False)
class SegmentSelection:
    """Applies the visitor's choices to the model's segments, ranked by the class `label`."""

    context: ModelPageContext
    label: int

    @property
    def choices(self) -> SegmentChoices:
        return self.context.chosen.target_choices.segments

    @property
    def campaign(self) -> CampaignChoices:
        """The choices for the class that is followed."""
        classes = self.context.chosen.problem.classes
        name = classes[self.label] if classes else ""
        return self.choices.campaigns.setdefault(name, CampaignChoices())

    @cached_property
    def key(self) -> work.Key:
        """The cache key of the model with these choices, which may hold the visitor's own text."""
        key, choices = self.context.key.plus(self.label), compacted(self.choices)
        if choices == SegmentChoices():
            return key
        return key.unshared.plus(msgspec.json.encode(choices), workspace().folds)

    @property
    def gains(self) -> Gains:
        return self._applied[0]

    @property
    def unmatched_ticks(self) -> int:
        """How many of the ticked rules hold no segment of this tree."""
        return self._applied[1]

    @property
    def unmatched_names(self) -> int:
        """How many of the names belong to rules that this tree does not have."""
        return len(self.choices.names) - len(self.gains.chosen.names)

    @cached_property
    def final(self) -> FinalModel:
        """The model that is exported, and that scores files."""
        fit, carried = self.context.fit, (self.gains.chosen, chosen_calibration(self.context))
        if fit.problem.is_fitted_elsewhere or not self.choices.uses_all_rows:
            return FinalModel(fit, fit.model, "training", *carried)
        refitted = self.context.compute(
            refitted_to_all_rows, "all rows", doing="Fitting to all rows"
        )
        return FinalModel(fit, *refitted, *carried)

    def take_changes(self, message: Message) -> None:
        """Record the ticks and names that the gains table has sent."""
        rules = self._rules()
        numbers = {str(number): number for number in rules.by_number}
        if ticks := ticks_in(message, numbers):
            # The choices are read afresh, since an earlier message may have changed them.
            ticked = set(self._ticked(self.gains.segments)[0])
            ticked -= {numbers[key] for key in ticks}
            ticked |= {numbers[key] for key, is_on in ticks.items() if is_on}
            self.campaign.ticked = rules.with_ticks(self.campaign.ticked or [], ticked)
        names = {
            numbers[key]: str(name) for key, name in message.get("names", ()) if key in numbers
        }
        self.choices.names = rules.renamed(self.choices.names, names)

    def _rules(self) -> SegmentRules:
        return SegmentRules(self._surrogate.fit.model.tree_, self._surrogate.fit.model.schema_)

    @cached_property
    def _surrogate(self) -> SurrogateTree:
        return self.context.surrogate_tree

    @property
    def _figures(self) -> Campaign:
        given = self.campaign
        return Campaign(
            given.value, given.cost, None if given.budget is None else int(given.budget)
        )

    def _ticked(self, segments: Segmentation) -> tuple[frozenset[int], int]:
        """Return the ticked segments' numbers, and how many ticked rules hold none."""
        if self.campaign.ticked is None:
            return proposed_segments(self._surrogate.fit.problem, segments, self._figures), 0
        return self._rules().ticked_by(self.campaign.ticked)

    @cached_property
    def _applied(self) -> tuple[Gains, int]:
        surrogate = self._surrogate
        segments = self.context.compute(
            lambda _: segments_of(surrogate.fit, self.label), "segments", self.label
        )

        def choose() -> tuple[ChosenSegments, int]:
            ticked, unmatched = self._ticked(segments)
            names = self._rules().names_from(self.choices.names) if self.choices.names else {}
            tree = None if surrogate.fidelity is None else surrogate.fit.model.tree_
            chosen = ChosenSegments(
                self.label, ticked, names, self._figures, tree, surrogate.fidelity
            )
            return chosen, unmatched

        chosen, unmatched = work.compute(self.key.plus("chosen segments"), choose)
        return Gains(surrogate, segments, chosen), unmatched

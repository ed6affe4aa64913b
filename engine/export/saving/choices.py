"""The records of what a model carries besides its fit: its segments, provenance and intervals."""

import math
from datetime import datetime
from typing import Annotated, Literal

import pandas as pd
from msgspec import Meta

from engine.errors import InputError
from engine.export.saving.envelope import SavedRecord, require, require_finite
from engine.export.saving.tree_models import output_count
from engine.export.saving.trees import SavedTree
from engine.inspection.chosen_segments import MAX_NAME_LENGTH, Campaign, ChosenSegments
from engine.models.base import Estimator
from engine.models.registry import family_of
from engine.native.arrays import Floats
from engine.problem.provenance import HeldOutScore, Provenance
from engine.problem.task_spec import DEFAULT_QUANTILE, RowFilter, Task, TaskSpec
from engine.statistics.conformal import Calibration

_Count = Annotated[int, Meta(ge=0, le=2**53)]


class SavedSegments(SavedRecord, frozen=True):
    """The ticks and names of a model's segments, by segment number."""

    label: _Count
    ticked: list[int]
    names: dict[int, Annotated[str, Meta(max_length=MAX_NAME_LENGTH)]]
    value: float | None
    cost: float | None
    budget: _Count | None
    surrogate: SavedTree | None
    fidelity: Annotated[float, Meta(ge=0, le=1)] | None

    @classmethod
    def of(cls, chosen: ChosenSegments) -> "SavedSegments":
        campaign = chosen.campaign
        return cls(
            chosen.label,
            sorted(chosen.ticked),
            dict(chosen.names),
            campaign.value,
            campaign.cost,
            campaign.budget,
            SavedTree.of(chosen.surrogate) if chosen.surrogate else None,
            chosen.fidelity,
        )

    def restored(self, model: Estimator) -> ChosenSegments:
        outputs = output_count(model)
        surrogate = self.surrogate.restored(model.schema_, outputs) if self.surrogate else None
        is_tree = family_of(model).single_tree
        require(is_tree == (surrogate is None) == (self.fidelity is None), "it has no segments")
        numbers = range(1, (surrogate or model.tree_).leaf_count + 1)
        are_there = [number in numbers for number in (*self.ticked, *self.names)]
        require(all(are_there) and self.label < outputs, "a chosen segment is not there")
        campaign = Campaign(self.value, self.cost, self.budget)
        return ChosenSegments(
            self.label, frozenset(self.ticked), self.names, campaign, surrogate, self.fidelity
        )


class _SavedFilter(SavedRecord, frozen=True):
    """The levels, or the range of numbers or dates, of the rows that a model covers."""

    column: str
    levels: tuple[str, ...]
    low: float | datetime | None
    high: float | datetime | None

    @classmethod
    def of(cls, given: RowFilter) -> "_SavedFilter":
        low, high = (
            end.to_pydatetime() if isinstance(end, pd.Timestamp) else end
            for end in (given.low, given.high)
        )
        return cls(given.column, given.levels, low, high)

    def restored(self) -> RowFilter:
        ends = (pd.Timestamp(e) if isinstance(e, datetime) else e for e in (self.low, self.high))
        return RowFilter(self.column, self.levels, *ends)


class _SavedScore(SavedRecord, frozen=True):
    """One metric of the held-out test. A value that could not be computed is null."""

    name: str
    is_share: bool
    held_out: float | None
    training: float | None
    baseline: float | None

    def restored(self) -> HeldOutScore:
        values = (
            math.nan if v is None else v for v in (self.held_out, self.training, self.baseline)
        )
        return HeldOutScore(self.name, self.is_share, *values)


class SavedProvenance(SavedRecord, frozen=True):
    """The target, the rows and the hold-out with which a model was fitted and tested."""

    target: str
    positive: str | None
    filters: list[_SavedFilter]
    weight_column: str | None
    balanced: bool
    held_out_share: Annotated[float, Meta(gt=0, lt=1)]
    split: Literal["random", "date", "group"]
    split_column: str | None
    seed: _Count
    fitted_to: Literal["training", "rates", "all", "beyond the sample", "unknown"]
    training_rows: _Count
    held_out_rows: _Count
    sampled_from: _Count
    fingerprint: str
    scores: Annotated[list[_SavedScore], Meta(max_length=50)]
    task: Task | None = None  # these three are new in version 4
    quantile: Annotated[float, Meta(gt=0, lt=1)] = DEFAULT_QUANTILE
    exposure_column: str | None = None

    @classmethod
    def of(cls, provenance: Provenance) -> "SavedProvenance":
        spec = provenance.task_spec
        return cls(
            spec.target,
            spec.positive,
            list(map(_SavedFilter.of, spec.filters)),
            spec.weight_column,
            spec.balanced,
            spec.held_out_share,
            spec.split,
            spec.split_column,
            spec.seed,
            provenance.fitted_to,
            provenance.training_rows,
            provenance.held_out_rows,
            provenance.sampled_from,
            provenance.fingerprint,
            [_SavedScore(*score) for score in provenance.scores],
            spec.task,
            spec.quantile,
            spec.exposure_column,
        )

    def restored(self) -> Provenance:
        require((self.split == "random") == (not self.split_column), "its hold-out has no column")
        spec = TaskSpec(
            self.target,
            self.task,
            positive=self.positive,
            filters=tuple(one.restored() for one in self.filters),
            weight_column=self.weight_column,
            balanced=self.balanced,
            held_out_share=self.held_out_share,
            split=self.split,
            split_column=self.split_column,
            seed=self.seed,
            quantile=self.quantile,
            exposure_column=self.exposure_column,
        )
        return Provenance(
            spec,
            self.fitted_to,
            self.training_rows,
            self.held_out_rows,
            tuple(score.restored() for score in self.scores),
            self.fingerprint,
            self.sampled_from,
        )


class SavedCalibration(SavedRecord, frozen=True):
    """The calibration of a regressor's intervals."""

    edges: Floats
    errors: list[Floats]
    is_nonnegative: bool
    coverage: float

    @classmethod
    def of(cls, own: Calibration) -> "SavedCalibration":
        return cls(own.edges, list(own.errors), own.is_nonnegative, own.coverage)

    def restored(self) -> Calibration:
        lists = [self.edges, *self.errors]
        require_finite(*lists)
        is_sorted = all(one.ndim == 1 and (one[1:] >= one[:-1]).all() for one in lists)
        require(is_sorted and len(self.errors) == len(self.edges) + 1, "its intervals are damaged")
        try:
            return Calibration(self.edges, tuple(self.errors), self.is_nonnegative).at(
                self.coverage
            )
        except InputError as error:
            raise ValueError(str(error)) from error

"""The gains table: a tree's segments in their training order, measured on the held-out rows."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from engine.caching import cached_property
from engine.inspection.chosen_segments import Campaign, ChosenSegments
from engine.inspection.segments import Segment, Segmentation
from engine.inspection.surrogate_tree import SurrogateTree
from engine.problem.problem import Problem
from engine.tree.structure import Tree


class GainsRow(NamedTuple):
    """One segment with its held-out figures. A figure that does not apply is NaN."""

    segment: Segment
    name: str
    is_ticked: bool
    lift: float
    cumulative_rows: float  # the share of the rows that is in this segment or a better one
    cumulative_target: float  # their share of the cases, or of a numeric target's total
    profit: float
    cumulative_profit: float


class Selection(NamedTuple):
    """What several segments hold together among the held-out rows."""

    segments: int
    rows: float
    rate: float
    share_of_rows: float
    share_of_target: float
    profit: float


@dataclass(frozen=True, eq=False)
class Gains:
    """A tree's measured segments, with the user's choices among them."""

    surrogate: SurrogateTree
    segments: Segmentation
    chosen: ChosenSegments

    @property
    def problem(self) -> Problem:
        return self.surrogate.fit.problem

    @property
    def tree(self) -> Tree:
        return self.surrogate.fit.model.tree_

    @cached_property
    def rows(self) -> list[GainsRow]:
        """A row for each segment, the highest training rate first."""
        average = self.segments.held_out.value
        weight = total = 0.0
        rows = []
        for segment in self.segments.listed:
            rate = segment.held_out
            weight += rate.weight
            total += rate.total
            rows.append(
                GainsRow(
                    segment,
                    self.chosen.names.get(segment.number, ""),
                    segment.number in self.chosen.ticked,
                    rate.value / average if average > 0 and rate.value >= 0 else math.nan,
                    *self._shares(weight, total),
                    self._profit(rate.weight, rate.total),
                    self._profit(weight, total),
                )
            )
        return rows

    @cached_property
    def ticked(self) -> Selection:
        """What the ticked segments hold."""
        rates = [row.segment.held_out for row in self.rows if row.is_ticked]
        weight, total = sum(rate.weight for rate in rates), sum(rate.total for rate in rates)
        return Selection(
            len(rates),
            sum(rate.rows for rate in rates),
            total / weight if weight else math.nan,
            *self._shares(weight, total),
            self._profit(weight, total),
        )

    @cached_property
    def proposed(self) -> frozenset[int]:
        """The numbers of the segments that `proposed_segments` picks."""
        return proposed_segments(self.problem, self.segments, self.chosen.campaign)

    def _shares(self, weight: float, total: float) -> tuple[float, float]:
        overall = self.segments.held_out
        has_shares = self.segments.has_shares and overall.total > 0
        share_of_target = min(total / overall.total, 1.0) if has_shares else math.nan
        return min(weight / overall.weight, 1.0), share_of_target

    def _profit(self, weight: float, total: float) -> float:
        campaign = self.chosen.campaign
        return campaign.profit(total, weight) if campaign.has_profit else math.nan


def proposed_segments(
    problem: Problem, segments: Segmentation, campaign: Campaign
) -> frozenset[int]:
    """Return the numbers of the segments to act on, judged by the training rows alone.

    The best segments are taken for as long as each is profitable and they stay within the budget.
    With neither a value nor a budget, they are those that are reliably above average.
    """
    if not campaign.has_stopping_rule:
        return frozenset(segment.number for segment in segments.above_average)
    proposed: list[int] = []
    rows = 0.0
    for segment in segments.listed:
        rate = segment.training
        rows += expected_rows(problem, segments, segment)
        is_a_loss = campaign.has_profit and campaign.profit(rate.total, rate.weight) <= 0
        is_over_budget = campaign.budget is not None and round(rows, 6) > campaign.budget
        if is_a_loss or is_over_budget or not rate.rows:
            break
        proposed.append(segment.number)
    return frozenset(proposed)


def expected_rows(problem: Problem, segments: Segmentation, segment: Segment) -> float:
    """Estimate a segment's rows in the whole table, from its share of the training rows."""
    return segment.training.rows / segments.training.rows * table_rows(problem)


def table_rows(problem: Problem) -> int:
    """Return the number of rows to which a budget refers."""
    return problem.sampled_from or len(problem.target)

"""Writes out the arithmetic of one split, with its real numbers and in its algorithm's terms."""

import math
from dataclasses import dataclass

from engine.data.sorting import MISSING_RANK
from engine.grow.criteria import ENTROPY, ClassCriterion
from engine.grow.multiway.c45 import C45Splitter
from engine.grow.multiway.level_splitter import LevelSplitter
from engine.grow.multiway.split_details import GainRatio, Significance
from engine.grow.multiway.splitter import SplitCandidate
from engine.inspection.node_details import NodeDetails
from engine.render.phrasing import Phrasing
from engine.render.wording import counted, number, shortened

_MAX_TERMS = 4
_MAX_BRANCHES = 12
_MAX_MERGES = 30


@dataclass(frozen=True)
class SplitArithmetic:
    """The lines of a split's calculation, and its result."""

    lines: list[str]
    result: str
    remark: str = ""
    merges: tuple[tuple[str, str, str], ...] = ()  # CHAID's: two groups, and their p-value


def split_score_name(candidate: SplitCandidate) -> str:
    """Return the name of the score by which the candidate's algorithm ranks columns."""
    if isinstance(candidate.details, Significance):
        return "adjusted p" if candidate.details.log_multiplier else "p"
    return "gain ratio" if isinstance(candidate.details, GainRatio) else "gain"


def split_score_text(candidate: SplitCandidate) -> str:
    """Write a candidate's score. CHAID's is −log p, and is written as the p-value."""
    if isinstance(candidate.details, Significance):
        return p_value_text(-candidate.score)
    return number(candidate.score)


def p_value_text(log_p: float) -> str:
    """Write a p-value from its logarithm, since the value may be too small for a float."""
    if log_p > math.log(1e-4) or math.isinf(log_p):
        return number(math.exp(min(log_p, 0)), 2)
    power, fraction = divmod(log_p / math.log(10), 1)
    digits, carry = f"{10**fraction:.1e}".split("e")
    return f"{digits}e{int(power) + int(carry)}".replace("-", "−")


def split_arithmetic(
    node: NodeDetails, candidate: SplitCandidate, phrasing: Phrasing
) -> SplitArithmetic:
    """Work out a candidate's score: CHAID's test, C4.5's gain ratio, or else the gain."""
    if isinstance(candidate.details, Significance):
        return _significance_test(node, candidate, phrasing)
    lines, gain = _gain_lines(node, candidate)
    if not isinstance(candidate.details, GainRatio):
        return SplitArithmetic(lines, f"Gain: {gain}")
    rating = candidate.details
    weight = number(node.samples.summary.weight, 4)
    lines.append(f"Gain: {gain}")
    net = number(rating.gain - rating.mdl_penalty)
    if rating.cuts > 1:
        lines.append(f"Less log₂ {rating.cuts:,} / {weight} for the thresholds tried: {net}")
    parts = node.splitter.count_branches(node.samples, candidate)[0].weights.tolist()
    information = number(rating.split_information)
    lines.append(f"Split information: {_impurity_formula(ENTROPY, parts)}{information}")
    assert isinstance(node.splitter, C45Splitter)
    average = node.splitter.average_gain(node.candidates)
    remark = (
        f"To be chosen, a column needs the average gain, {number(average)}."
        if math.isfinite(average)
        else ""
    )
    return SplitArithmetic(
        lines, f"Gain ratio: {net} / {information} = {number(candidate.score)}", remark
    )


def _fractions(parts: list[float]) -> list[str]:
    """Write each part that is not empty as a fraction of the total, such as "9/14"."""
    return [f"{number(part, 4)}/{number(sum(parts), 4)}" for part in parts if part > 1e-9]


def _impurity_formula(criterion: ClassCriterion, parts: list[float]) -> str:
    """Write the impurity's sum up to its equals sign, or "" if it has too many terms."""
    shares = _fractions(parts)
    return f"{criterion.written_out(shares)} = " if len(shares) <= _MAX_TERMS else ""


def _gain_lines(node: NodeDetails, candidate: SplitCandidate) -> tuple[list[str], str]:
    """Return the lines that give the impurity before and after a split, and the gain as text."""
    splitter = node.splitter
    node_weight = node.samples.summary.weight
    groups = splitter.count_branches(node.samples, candidate)[0].without_missing()
    if not len(groups.ranks):
        return ["No row here has a value."], "0"
    before, after = splitter.impurities(node.samples, candidate, groups)
    weight = float(groups.weights.sum())
    name = splitter.criterion.label
    if isinstance(splitter.criterion, ClassCriterion):
        formula = _impurity_formula(splitter.criterion, groups.sums.sum(axis=0).tolist())
    else:
        is_weighted = (node.fit.problem.weights != 1).any()
        name += " per unit of weight" if is_weighted else " per row"
        formula = f"{number(before * weight, 4)}/{number(weight, 4)} = "
    pairs = zip(groups.weights.tolist(), after.tolist(), strict=True)
    terms = [f"{number(part, 4)}/{number(weight, 4)} × {number(own)}" for part, own in pairs]
    if len(terms) > _MAX_BRANCHES:
        terms[_MAX_TERMS:] = [f"{len(terms) - _MAX_TERMS:,} more"]
    remaining = float(groups.weights @ after) / weight
    lines = [
        f"{name} before: {formula}{number(before)}",
        f"After: {' + '.join(terms)} = {number(remaining)}",
    ]
    # A difference that is only rounding error is shown as 0.
    decrease = before - remaining if before - remaining > 1e-12 * before else 0.0
    if math.isclose(weight, node_weight):
        return lines, number(decrease)
    lines.insert(0, "On the rows that have a value:")
    share = f"{number(weight, 4)}/{number(node_weight, 4)}"
    return lines, f"{number(decrease)} × {share} = {number(decrease * weight / node_weight)}"


def _significance_test(
    node: NodeDetails, candidate: SplitCandidate, phrasing: Phrasing
) -> SplitArithmetic:
    """Work out CHAID's χ² or F test, with its Bonferroni adjustment."""
    test = candidate.details_as(Significance)
    statistic, freedom = number(test.statistic), number(test.freedom)
    if node.fit.problem.classes:
        line = f"χ² = {statistic} on {counted(test.freedom, 'degree')} of freedom"
    else:
        line = f"F = {statistic} on {freedom} and {number(test.within_freedom)} degrees of freedom"
    lines, result = [line], f"p = {p_value_text(test.log_p)}"
    if test.log_multiplier:
        exact = test.log_multiplier < 30
        ways = (
            number(math.exp(test.log_multiplier))
            if exact
            else f"1e{test.log_multiplier / math.log(10):.0f}"
        )
        merged = f"{len(test.levels):,} levels into {candidate.children:,} groups"
        lines += [
            result,
            f"Bonferroni: × {ways} {'way' if str(ways) == '1' else 'ways'} to merge {merged}",
        ]
        result = f"Adjusted p = {split_score_text(candidate)}"
    remark = (
        "" if candidate.is_eligible else "Its last two groups would merge too, so it cannot split."
    )
    if len(test.merges) > _MAX_MERGES:
        remark += f" The last {_MAX_MERGES} of {len(test.merges):,} merges are listed."
    return SplitArithmetic(lines, result, remark.strip(), _merges(node, candidate, phrasing))


def _merges(
    node: NodeDetails, candidate: SplitCandidate, phrasing: Phrasing
) -> tuple[tuple[str, str, str], ...]:
    """Return CHAID's last merges of levels: the two groups, and the p-value of their difference."""
    splitter = node.splitter
    test = candidate.details_as(Significance)
    column = candidate.rule.column
    assert isinstance(splitter, LevelSplitter)

    def group_name(group: list[int]) -> str:
        present = sorted(set(group) - {MISSING_RANK})
        if not present:
            return "missing"
        phrase = phrasing.phrase(splitter.condition(column, present))
        name = shortened(phrase.test.removeprefix("is "), 60)
        return f"{name} or missing" if MISSING_RANK in group else name

    members = [[level] for level in test.levels]
    merges = []
    for done, (kept, joined, log_p, was_small) in enumerate(test.merges):
        if done >= len(test.merges) - _MAX_MERGES:
            why = f"{p_value_text(log_p)}, too small" if was_small else p_value_text(log_p)
            merges.append((group_name(members[kept]), group_name(members[joined]), why))
        members[kept] += members[joined]
    return tuple(merges)

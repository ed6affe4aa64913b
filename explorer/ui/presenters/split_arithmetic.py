"""The arithmetic of one split, with its real numbers and in its algorithm's own terms."""

import math
from dataclasses import dataclass

from engine.data.sorting import MISSING_RANK
from engine.grow.criteria import ENTROPY, ClassCriterion
from engine.grow.multiway.c45 import C45Splitter, GainRatio
from engine.grow.multiway.chaid import Significance
from engine.grow.multiway.level_splitter import LevelSplitter
from engine.grow.multiway.splitter import SplitCandidate
from engine.inspection.node_details import NodeDetails
from engine.render.phrasing import Phrasing
from engine.render.wording import counted, number, shortened

_MOST_TERMS = 4
_MOST_BRANCHES = 12
_MOST_MERGES = 30


@dataclass(frozen=True)
class SplitArithmetic:
    lines: list[str]
    result: str
    remark: str = ""
    merges: tuple[tuple[str, str, str], ...] = ()  # two groups, and their p-value


def split_score_name(candidate: SplitCandidate) -> str:
    """What the algorithm ranks columns by."""
    if isinstance(candidate.details, Significance):
        return "adjusted p" if candidate.details.log_multiplier else "p"
    return "gain ratio" if isinstance(candidate.details, GainRatio) else "gain"


def split_score_text(candidate: SplitCandidate) -> str:
    return (
        p_value_text(-candidate.score)
        if isinstance(candidate.details, Significance)
        else number(candidate.score)
    )


def p_value_text(log_p: float) -> str:
    """From its logarithm, since the value itself may be too small for a float."""
    if log_p > math.log(1e-4) or math.isinf(log_p):
        return number(math.exp(min(log_p, 0)), 2)
    power, fraction = divmod(log_p / math.log(10), 1)
    digits, carry = f"{10**fraction:.1e}".split("e")
    return f"{digits}e{int(power) + int(carry)}".replace("-", "−")


def split_arithmetic(
    study: NodeDetails, candidate: SplitCandidate, phrasing: Phrasing
) -> SplitArithmetic:
    if isinstance(candidate.details, Significance):
        return _test(study, candidate, phrasing)
    lines, gain = _gain(study, candidate)
    if not isinstance(candidate.details, GainRatio):
        return SplitArithmetic(lines, f"Gain: {gain}")
    rating, weight = candidate.details, number(study.samples.summary.weight, 4)
    lines.append(f"Gain: {gain}")
    net = number(rating.gain - rating.mdl_penalty)
    if rating.cuts > 1:
        lines.append(f"Less log₂ {rating.cuts:,} / {weight} for the thresholds tried: {net}")
    parts = study.splitter.count_branches(study.samples, candidate)[0].weights.tolist()
    information = number(rating.split_information)
    lines.append(f"Split information: {_impurity_formula(ENTROPY, parts)}{information}")
    assert isinstance(study.splitter, C45Splitter)
    average = study.splitter.average_gain(study.candidates)
    remark = (
        f"To be chosen, a column needs the average gain, {number(average)}."
        if math.isfinite(average)
        else ""
    )
    return SplitArithmetic(
        lines, f"Gain ratio: {net} / {information} = {number(candidate.score)}", remark
    )


def _shares(parts: list[float]) -> list[str]:
    return [f"{number(part, 4)}/{number(sum(parts), 4)}" for part in parts if part > 1e-9]


def _impurity_formula(criterion: ClassCriterion, parts: list[float]) -> str:
    """Write the impurity's sum out, up to its equals sign, or return "" if it is too long."""
    shares = _shares(parts)
    return f"{criterion.written_out(shares)} = " if len(shares) <= _MOST_TERMS else ""


def _gain(study: NodeDetails, candidate: SplitCandidate) -> tuple[list[str], str]:
    splitter, whole = study.splitter, study.samples.summary.weight
    groups = splitter.count_branches(study.samples, candidate)[0].without_missing()
    if not len(groups.ranks):
        return ["No row here has a value."], "0"
    (before, after), weight = (
        splitter.impurities(study.samples, groups),
        float(groups.weights.sum()),
    )
    name = splitter.criterion.label
    if isinstance(splitter.criterion, ClassCriterion):
        formula = _impurity_formula(splitter.criterion, groups.sums.sum(axis=0).tolist())
    else:
        name += " per row"
        formula = f"{number(before * weight, 4)}/{number(weight, 4)} = "
    pairs = zip(groups.weights.tolist(), after.tolist(), strict=True)
    terms = [f"{number(part, 4)}/{number(weight, 4)} × {number(own)}" for part, own in pairs]
    if len(terms) > _MOST_BRANCHES:
        terms[_MOST_TERMS:] = [f"{len(terms) - _MOST_TERMS:,} more"]
    left = float(groups.weights @ after) / weight
    lines = [
        f"{name} before: {formula}{number(before)}",
        f"After: {' + '.join(terms)} = {number(left)}",
    ]
    fall = max(before - left, 0.0) * (abs(before - left) > 1e-12 * before)
    if math.isclose(weight, whole):
        return lines, number(fall)
    lines.insert(0, "On the rows that have a value:")
    share = f"{number(weight, 4)}/{number(whole, 4)}"
    return lines, f"{number(fall)} × {share} = {number(fall * weight / whole)}"


def _test(study: NodeDetails, candidate: SplitCandidate, phrasing: Phrasing) -> SplitArithmetic:
    test: Significance = candidate.details
    statistic, freedom = number(test.statistic), number(test.freedom)
    if study.fit.problem.classes:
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
        lines += [result, f"Bonferroni: × {ways} ways to merge {merged}"]
        result = f"Adjusted p = {split_score_text(candidate)}"
    remark = (
        "" if candidate.is_eligible else "Its last two groups would merge too, so it cannot split."
    )
    if len(test.merges) > _MOST_MERGES:
        remark += f" The last {_MOST_MERGES} of {len(test.merges):,} merges are listed."
    return SplitArithmetic(lines, result, remark.strip(), _merges(study, candidate, phrasing))


def _merges(
    study: NodeDetails, candidate: SplitCandidate, phrasing: Phrasing
) -> tuple[tuple[str, str, str], ...]:
    splitter, test, column = study.splitter, candidate.details, candidate.rule.column
    assert isinstance(splitter, LevelSplitter)

    def named(group: list[int]) -> str:
        present = sorted(set(group) - {MISSING_RANK})
        if not present:
            return "missing"
        words = phrasing.phrase(splitter.condition(column, present)).test.removeprefix("is ")
        return shortened(words, 60) + " or missing" * (MISSING_RANK in group)

    members, found = [[level] for level in test.levels], []
    for done, (kept, joined, log_p, was_small) in enumerate(test.merges):
        if done >= len(test.merges) - _MOST_MERGES:
            why = p_value_text(log_p) + ", too small" * bool(was_small)
            found.append((named(members[kept]), named(members[joined]), why))
        members[kept] += members[joined]
    return tuple(found)

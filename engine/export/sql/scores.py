"""A formula's raw scores and probabilities as SQL expressions."""

from collections.abc import Callable, Sequence

from engine import progress
from engine.caching import cached_property
from engine.export.formulas import meta_schema, passed_outputs
from engine.export.sql.decisions import most_probable
from engine.export.sql.dialects.base import Dialect
from engine.export.sql.layout import nested, summed
from engine.export.sql.trees import SplitTests, TreeWriter
from engine.models.formula import Formula, FormulaTree, spreads_missing_rows
from engine.splines.terms import Factor


def outputs_of(formula: Formula, scores: Sequence[str], dialect: Dialect) -> list[str]:
    """Write what the link makes of the raw scores: probabilities, or a predicted number.

    Exponents are clipped, since PostgreSQL fails on an underflow.
    """
    if formula.link == "identity":
        return list(scores)
    if formula.link == "exponential":
        return [f"EXP({dialect.greatest(['-700', score])})" for score in scores]
    if formula.link == "sigmoid":
        clipped = (f"-{dialect.greatest(['-700', score])}" for score in scores)
        return [f"1 / (1 + EXP({dialect.greatest(['-700', score])}))" for score in clipped]
    scores = ["0", *scores] if formula.link == "logistic" else scores
    top = dialect.greatest(scores) if len(scores) > 1 else scores[0]
    times = f" * {dialect.number(formula.sharpness)}" if formula.sharpness != 1 else ""
    odds = [f"EXP({dialect.greatest(['-700', f'({score} - {top}){times}'])})" for score in scores]
    return [f"{term} / ({' + '.join(odds)})" for term in odds]


class ScoreWriter:
    """Writes the raw scores of one formula, from the columns that it reads."""

    def __init__(self, formula: Formula, columns: SplitTests) -> None:
        self._formula, self.columns = formula, columns
        self._cleaning, self._dialect = columns.cleaning, columns.dialect

    @cached_property
    def _trees(self) -> list[TreeWriter]:
        return [TreeWriter(member.tree, self.columns) for member in self._formula.members]

    def score(self, output: int) -> str:
        """Write the raw score of one output: the start, plus the trees, plus the terms."""
        formula, number = self._formula, self._dialect.number
        if (weights := formula.estimator_weights) is not None:
            pairs = zip(formula.members, self._trees, strict=True)
            values = [self._value(member, writer, 0) for member, writer in pairs]
            half = float(weights.sum()) * (0.5 - 1e-12)
            return self._cleaning.weighted_median(values, weights.tolist(), half)
        terms = [number(formula.start[output])] if formula.start[output] else []
        for at, member in enumerate(formula.members):
            progress.report((output + at / len(formula.members)) / len(formula.start))
            if member.votes is not None:
                terms.append(self._vote(member, self._trees[at], output))
            elif 0 <= output - member.output < member.tree.value.shape[1]:
                terms.append(self._value(member, self._trees[at], output - member.output))
        if hinges := formula.hinges:
            for term, slope in zip(hinges.terms, hinges.coefficients[:, output], strict=True):
                terms.append(" * ".join([number(slope), *map(self._factor, term)]))
        return self._dialect.as_real(summed(terms))

    def _value(self, member: FormulaTree, writer: TreeWriter, output: int) -> str:
        """Write one tree's value for one of its outputs."""
        values = member.tree.value[:, output]
        if spreads_missing_rows(member.tree):
            return nested(writer.blend(values))
        return writer.choice(list(map(self._dialect.number, values.tolist())))

    def _vote(self, member: FormulaTree, writer: TreeWriter, output: int) -> str:
        """Write what a tree's vote adds to one output, where the vote depends on the row."""
        assert member.votes is not None
        probabilities = [self._value(member, writer, label) for label in range(len(member.votes))]
        results = list(map(self._dialect.number, member.votes[:, output]))
        return self._cleaning.with_names(
            probabilities, lambda names: most_probable(self._dialect, names, results)
        )

    def _factor(self, factor: Factor) -> str:
        """Write one factor of a term: a level's indicator, a hinge, or the value itself."""
        assert self._formula.hinges
        columns, dialect, at = self.columns, self._dialect, factor.column
        fill, column = self._formula.hinges.fills[at], columns.schema.columns[at]
        if column.has_levels:
            by_level, other = factor.by_level(len(column.levels), fill)
            cases = [
                f"WHEN {columns.among(at, [k for k in by_level if by_level[k] == value])} "
                f"THEN {dialect.number(value)} "
                for value in sorted(set(by_level.values()))
            ]
            return (
                f"CASE {''.join(cases)}ELSE {dialect.number(other)} END"
                if cases
                else dialect.number(other)
            )
        if factor.form == "missing":
            return f"CASE WHEN {columns.cell(at)} IS NULL THEN 1 ELSE 0 END"
        value = f"COALESCE({columns.cell(at)}, {dialect.number(fill)})"
        knot = dialect.number(factor.knot)
        if factor.form == "linear":
            return f"({value} - {knot})" if factor.knot else value
        beyond = f"{value} - {knot}" if factor.form == "above" else f"{knot} - {value}"
        return dialect.greatest(["0", beyond])


class FormulaWriter:
    """Writes expressions of a formula's scores, after naming the outputs of a stack's members."""

    def __init__(self, formula: Formula, columns: SplitTests) -> None:
        self._formula, self._columns = formula, columns
        self._scores = ScoreWriter(formula, columns)

    def score(self, output: int) -> str:
        """Write the raw score of one output."""
        return self.using(lambda scores: scores.score(output))

    def using(self, use: Callable[[ScoreWriter], str]) -> str:
        """Write the expression that `use` makes of the formula's scores."""
        if not self._formula.inputs:
            return use(self._scores)
        cleaning = self._columns.cleaning

        def with_outputs(names: list[str]) -> str:
            columns = SplitTests(cleaning, meta_schema(self._formula), names.__getitem__)
            with progress.portion(1, 1):
                return use(ScoreWriter(self._formula, columns))

        def with_scores(names: list[str]) -> str:
            outputs = self._member_outputs(names)
            if outputs == names:
                return with_outputs(names)
            return cleaning.with_names(outputs, with_outputs)

        scores = [score for own in self._member_scores for score in own]
        return cleaning.with_names(scores, with_scores)

    @cached_property
    def _member_scores(self) -> list[list[str]]:
        """Each member's raw scores, as far as the meta-model needs them."""
        found = []
        for at, member in enumerate(self._formula.inputs):
            is_direct = member.link == "identity"
            outputs = passed_outputs(member) if is_direct else range(len(member.start))
            with progress.part(at, len(self._formula.inputs)):
                found.append(list(map(FormulaWriter(member, self._columns).score, outputs)))
        return found

    def _member_outputs(self, names: list[str]) -> list[str]:
        """Write the meta-model's columns, given the names of all `_member_scores`."""
        outputs = []
        for member, scores in zip(self._formula.inputs, self._member_scores, strict=True):
            own, names = names[: len(scores)], names[len(scores) :]
            if member.link != "identity":
                probabilities = outputs_of(member, own, self._columns.dialect)
                own = [probabilities[output] for output in passed_outputs(member)]
            outputs += own
        return outputs

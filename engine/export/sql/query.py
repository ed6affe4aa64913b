"""`to_sql`: a fitted model as one SELECT."""

from collections.abc import Callable
from functools import cached_property
from itertools import count

from scipy.special import logit

from engine import progress
from engine.data.cells.text import label_of
from engine.export.common import exported_formula, free_name
from engine.export.sql.cleaning import cleaning_for
from engine.export.sql.dialects import LINE_BREAK, Dialect, dialect_named
from engine.export.sql.layout import case, indented, nested, select, summed
from engine.export.sql.trees import SplitTests, TreeWriter
from engine.inspection.segments import merge_agreeing_leaves
from engine.models.base import Estimator
from engine.models.formula import FormulaTree, spreads_missing_rows
from engine.models.threshold import Threshold, threshold_of
from engine.splines.terms import Factor

_TIE_TOLERANCE = 1e-10  # the same as in the engine's own choice of the most probable class
_SCORES = "s"  # the name of the subquery that computes the scores


def to_sql(
    model: Estimator,
    table: str | tuple[str, ...] = "t",
    dialect: str = "sqlite",
    *,
    probabilities: bool = False,
) -> str:
    """Write a fitted model as one SELECT of every column of a table, and `prediction`.

    The columns may be typed or hold text. The query reads each cell as the training file was read,
    and stops with an error at a cell that it cannot read.

    Parameters
    ----------
    model : estimator
        A fitted model of this package, other than a stack.
    table : str or tuple of str, default="t"
        The table's name. For a table in a schema, give the pair of their names.
    dialect : {"sqlite", "duckdb", "postgresql"}, default="sqlite"
        The database that will run the query.
    probabilities : bool, default=False
        Whether to add a column with a classifier's probability of each class.

    Returns
    -------
    query : str
        The SELECT statement, without a final semicolon.

    Examples
    --------
    >>> import sqlite3
    >>> import engine
    >>> import pandas as pd
    >>> X = pd.DataFrame({"age": [20, 30, 50, 60]})
    >>> model = engine.CARTClassifier().fit(X, ["no", "no", "yes", "yes"])
    >>> database = sqlite3.connect(":memory:")
    >>> _ = database.execute("CREATE TABLE people AS SELECT 55 AS age")
    >>> database.execute(engine.to_sql(model, table="people")).fetchall()
    [(55, 'yes')]
    >>> database.close()
    """
    chosen_dialect = dialect_named(dialect)
    parts = (table,) if isinstance(table, str) else table
    writer = _QueryWriter(model, ".".join(map(chosen_dialect.name, parts)), chosen_dialect)
    query = writer.with_probabilities() if probabilities and writer.labels else writer.plain()
    if chosen_dialect.setup:
        query = query.replace(
            "\n", f" /* For speed, first run: {chosen_dialect.setup[:-1]} */\n", 1
        )
    return query.replace(LINE_BREAK, "\n")


class _QueryWriter:
    """Writes the query for one model, table and dialect."""

    def __init__(self, model: Estimator, table: str, dialect: Dialect) -> None:
        self._model, self._table, self._dialect = model, table, dialect
        self._formula = exported_formula(model)
        self._cleaning = cleaning_for(model, table, dialect)
        self._columns = SplitTests(self._cleaning)
        self._inputs = [column.name for column in model.schema_.columns]
        self._taken = set(map(dialect.identity, self._inputs))
        self.labels = list(map(dialect.label, getattr(model, "classes_", ())))

    def _new_name(self, name: str) -> str:
        """Name an added column so that the database tells it from every other."""
        dialect, name = self._dialect, free_name(name, self._inputs)
        names = (dialect.shortened(name, f"_{n}" if n > 1 else "") for n in count(1))
        name = next(one for one in names if dialect.identity(one) not in self._taken)
        self._taken.add(dialect.identity(name))
        return dialect.name(name)

    def plain(self) -> str:
        """Write the query that adds only the prediction."""
        return self._cleaning.select({self._new_name("prediction"): self._prediction()})

    def _prediction(self) -> str:
        """Write the prediction as one expression, in the simplest form that the model allows."""
        formula = self._formula
        if formula.estimator_weights is not None:
            return self._median()
        if not self.labels:
            return self._score(0)
        if self._is_one_plain_tree:
            tree = formula.members[0].tree
            tree, decided = merge_agreeing_leaves(tree, self._model.decide(tree.value))
            return TreeWriter(tree, self._columns).choice([self.labels[at] for at in decided])
        if len(self.labels) == 2 and formula.link != "softmax":
            output = self._threshold.label if formula.link == "identity" else 0
            return self._by_threshold(self._score(output))
        scores = [self._score(output) for output in range(len(formula.start))]
        return self._with_names(scores, self._decision)

    def with_probabilities(self) -> str:
        """Write the query that adds the prediction and each class's probability.

        Raw scores stay as columns of the result, since SQLite cannot drop a column from `*`.
        """
        dialect, link = self._dialect, self._formula.link
        classes = list(map(label_of, self._model.classes_))
        kind = "probability" if link == "identity" else "score"
        names = [self._new_name(f"{kind}_{c}") for c in classes[-len(self._formula.start) :]]
        inner = self._cleaning.select({name: self._score(at) for at, name in enumerate(names)})
        scores = [f"{_SCORES}.{name}" for name in names]
        items = [f"{_SCORES}.*", f"{self._decision(scores)} AS {self._new_name('prediction')}"]
        if link != "identity":
            probabilities = zip(self._probabilities(scores), classes, strict=True)
            items += [f"{sql} AS {self._new_name(f'probability_{c}')}" for sql, c in probabilities]
        query = select(items, f"{nested(inner + dialect.fence)} AS {_SCORES}")
        # In a table that was scored before, the old scores would be taken for the new ones.
        failure = dialect.failure("The table already has a column like", dialect.text(names[0]))
        is_taken = f"NOT {dialect.lacks_columns(self._table, names)}"
        return (
            f"{query}\nWHERE {case([(is_taken, failure)], '1')} = 1"
            if dialect.allows_duplicate_columns
            else query
        )

    @cached_property
    def _trees(self) -> list[TreeWriter]:
        return [TreeWriter(member.tree, self._columns) for member in self._formula.members]

    @property
    def _is_one_plain_tree(self) -> bool:
        members = self._formula.members
        is_direct = self._formula.link == "identity"
        return is_direct and len(members) == 1 and not spreads_missing_rows(members[0].tree)

    @property
    def _threshold(self) -> Threshold:
        return threshold_of(self._model) or Threshold(0, 0.5)

    def _score(self, output: int) -> str:
        """Write the raw score of one output: the start, plus the trees, plus the terms."""
        formula, number = self._formula, self._dialect.number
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
        return f"CAST({summed(terms)} AS {self._dialect.real})"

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
        return self._with_names(probabilities, lambda names: self._most_probable(names, results))

    def _factor(self, factor: Factor) -> str:
        """Write one factor of a term: a level's indicator, a hinge, or the value itself."""
        assert self._formula.hinges
        columns, dialect, at = self._columns, self._dialect, factor.column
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
        return f"{dialect.greatest}(0, {beyond})"

    def _with_names(self, values: list[str], use: Callable[[list[str]], str]) -> str:
        """Name the values in a subquery, so that `use` can repeat them without recomputing."""
        inner = select([f"{value} AS v{at}" for at, value in enumerate(values)])
        source = f"{nested(inner + self._dialect.fence)} AS {_SCORES}"
        return nested(select([use([f"{_SCORES}.v{at}" for at in range(len(values))])], source))

    def _decision(self, scores: list[str]) -> str:
        """Write the class that these scores predict."""
        link, label = self._formula.link, self._threshold.label
        if len(self.labels) != 2:
            return self._most_probable(scores, self.labels)
        if link == "softmax":
            return self._by_threshold(f"{scores[1]} - {scores[0]}")
        return self._by_threshold(scores[label if link == "identity" else 0])

    def _by_threshold(self, score: str) -> str:
        """Write the choice between two classes.

        `score` is the probability of the threshold's class under the identity link, and otherwise
        the log-odds of the second class.
        """
        label, cutoff = self._threshold.label, self._threshold.cutoff
        sign = ">="
        if self._formula.link != "identity":
            cutoff = float(logit(cutoff)) if cutoff > 0 else -1e300
            cutoff, sign = (cutoff, ">=") if label else (-cutoff, "<=")
        results = f"THEN {self.labels[label]} ELSE {self.labels[1 - label]}"
        return f"CASE WHEN {score} {sign} {self._dialect.number(cutoff)} {results} END"

    def _most_probable(self, scores: list[str], results: list[str]) -> str:
        """Write the result that belongs to the highest score. A tie goes to the first."""
        if len(scores) == 1:
            return results[0]
        cutoff = f"{self._greatest(scores)} - {_TIE_TOLERANCE}"
        cases = [
            f"WHEN {s} >= {cutoff} THEN {result}" for s, result in zip(scores, results, strict=True)
        ]
        return "CASE\n" + indented("\n".join([*cases[:-1], f"ELSE {results[-1]}"])) + "\nEND"

    def _greatest(self, values: list[str]) -> str:
        """Write the maximum, in groups since SQLite's functions take about 100 arguments."""
        if len(values) > 100:
            values = [self._greatest(values[::2]), self._greatest(values[1::2])]
        return f"{self._dialect.greatest}({', '.join(values)})"

    def _probabilities(self, scores: list[str]) -> list[str]:
        """Write the softmax. Exponents are clipped, since PostgreSQL fails on an underflow."""
        greatest, sharpness = self._dialect.greatest, self._formula.sharpness
        scores = ["0", *scores] if self._formula.link == "logistic" else scores
        top = self._greatest(scores)
        times = f" * {self._dialect.number(sharpness)}" if sharpness != 1 else ""
        odds = [f"EXP({greatest}(-700, ({score} - {top}){times}))" for score in scores]
        return [f"{term} / ({' + '.join(odds)})" for term in odds]

    def _median(self) -> str:
        """Write the weighted median: the lowest prediction with half the weight at or below it."""
        weights = self._formula.estimator_weights
        assert weights is not None
        number = self._dialect.number
        listed = ", ".join(f"({at}, {number(one)})" for at, one in enumerate(weights.tolist()))
        cases = "\n".join(
            f"WHEN {at} THEN {self._value(member, self._trees[at], 0)}"
            for at, member in enumerate(self._formula.members)
        )
        guess = f"CAST(CASE _weights.tree\n{indented(cases)}\nEND AS {self._dialect.real})"
        guesses = select([f"{guess} AS guess", "_weights.weight"], "_weights")
        so_far = ["g.guess", "SUM(g.weight) OVER (ORDER BY g.guess) AS so_far"]
        ranked = select(so_far, f"{nested(guesses)} AS g")
        query = select(["MIN(r.guess)"], f"{nested(ranked)} AS r")
        half = number(weights.sum() * (0.5 - 1e-12))
        return nested(
            f"WITH _weights(tree, weight) AS (VALUES {listed})\n{query}\nWHERE r.so_far >= {half}"
        )

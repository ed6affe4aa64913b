"""`to_sql`: a fitted model as one SELECT."""

from functools import cached_property
from itertools import count
from typing import Any

from scipy.special import logit

from engine import progress
from engine.data.cells.text import label_of
from engine.export.common import exported_formula, free_name
from engine.export.sql.cleaning import cleaning_for
from engine.export.sql.dialects import LINE_BREAK, Dialect, dialect_named
from engine.export.sql.layout import case, inset, nested, select, summed
from engine.export.sql.trees import SplitTests, TreeWriter
from engine.inspection.segments import merge_agreeing_leaves
from engine.models.base import Threshold
from engine.models.formula import FormulaTree, spreads_missing_rows
from engine.splines.terms import Factor

_TIE = 1e-10  # as in `likeliest`
_SCORES = "s"


def to_sql(
    model: Any,
    table: str | tuple[str, ...] = "t",
    dialect: str = "sqlite",
    *,
    probabilities: bool = False,
) -> str:
    """Write one SELECT of every column of `table`, and `prediction`.

    The columns may be typed or hold text: the query reads each cell as the training file was read,
    and stops with an error at a cell that it cannot read. `dialect` is "sqlite", "duckdb" or
    "postgresql". For a table in a schema, give `table` as the pair of their names.
    `probabilities` adds a classifier's probability of each class.
    """
    speech = dialect_named(dialect)
    parts = (table,) if isinstance(table, str) else table
    writer = _Writer(model, ".".join(map(speech.name, parts)), speech)
    query = writer.with_chances() if probabilities and writer.labels else writer.plain()
    if speech.setup:
        query = query.replace("\n", f" /* For speed, first run: {speech.setup[:-1]} */\n", 1)
    return query.replace(LINE_BREAK, "\n")


class _Writer:
    def __init__(self, model: Any, table: str, dialect: Dialect) -> None:
        self._formula, self._model, self._dialect = exported_formula(model), model, dialect
        self._table, self._cleaning = table, cleaning_for(model, table, dialect)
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
        return self._cleaning.select({self._new_name("prediction"): self._prediction()})

    def _prediction(self) -> str:
        formula = self._formula
        if formula.says is not None:
            return self._median()
        if not self.labels:
            return self._score(0)
        if self._is_one_plain_tree:
            tree = formula.members[0].tree
            tree, decided = merge_agreeing_leaves(tree, self._model.decide(tree.value))
            return TreeWriter(tree, self._columns).choice([self.labels[at] for at in decided])
        if len(self.labels) == 2 and formula.link != "softmax":
            return self._by_threshold(
                self._score(self._threshold.label * (formula.link == "identity"))
            )
        scores = [self._score(output) for output in range(len(formula.start))]
        return self._over(scores, self._decision)

    def with_chances(self) -> str:
        """Scores that are not chances themselves stay as columns, since SQLite cannot drop one."""
        dialect, link = self._dialect, self._formula.link
        classes = list(map(label_of, self._model.classes_))
        kind = "probability" if link == "identity" else "score"
        names = [self._new_name(f"{kind}_{c}") for c in classes[-len(self._formula.start) :]]
        inner = self._cleaning.select({name: self._score(at) for at, name in enumerate(names)})
        scores = [f"{_SCORES}.{name}" for name in names]
        items = [f"{_SCORES}.*", f"{self._decision(scores)} AS {self._new_name('prediction')}"]
        if link != "identity":
            chances = zip(self._chances(scores), classes, strict=True)
            items += [f"{sql} AS {self._new_name(f'probability_{c}')}" for sql, c in chances]
        query = select(items, f"{nested(inner + dialect.fence)} AS {_SCORES}")
        # In a table that was scored before, the old scores would be taken for the new ones.
        clash = dialect.failure("The table already has a column like", dialect.text(names[0]))
        is_taken = f"NOT {dialect.lacks_columns(self._table, names)}"
        return (
            f"{query}\nWHERE {case([(is_taken, clash)], '1')} = 1"
            if dialect.allows_twins
            else query
        )

    @cached_property
    def _trees(self) -> list[TreeWriter]:
        return [TreeWriter(member.tree, self._columns) for member in self._formula.members]

    @property
    def _is_one_plain_tree(self) -> bool:
        members, is_direct = self._formula.members, self._formula.link == "identity"
        return is_direct and len(members) == 1 and not spreads_missing_rows(members[0].tree)

    @property
    def _threshold(self) -> Threshold:
        return getattr(self._model, "threshold_", Threshold(0, 0.5))

    def _score(self, output: int) -> str:
        formula, number = self._formula, self._dialect.number
        terms = [number(formula.start[output])] * bool(formula.start[output])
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
        values = member.tree.value[:, output]
        if spreads_missing_rows(member.tree):
            return nested(writer.blend(values))
        return writer.choice(list(map(self._dialect.number, values.tolist())))

    def _vote(self, member: FormulaTree, writer: TreeWriter, output: int) -> str:
        assert member.votes is not None
        chances = [self._value(member, writer, label) for label in range(len(member.votes))]
        results = list(map(self._dialect.number, member.votes[:, output]))
        return self._over(chances, lambda names: self._likeliest(names, results))

    def _factor(self, factor: Factor) -> str:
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

    def _over(self, values: list[str], use: Any) -> str:
        """`use` is given names for the values, so that each is worked out once."""
        inner = select([f"{value} AS v{at}" for at, value in enumerate(values)])
        source = f"{nested(inner + self._dialect.fence)} AS {_SCORES}"
        return nested(select([use([f"{_SCORES}.v{at}" for at in range(len(values))])], source))

    def _decision(self, scores: list[str]) -> str:
        link, label = self._formula.link, self._threshold.label
        if len(self.labels) != 2:
            return self._likeliest(scores, self.labels)
        if link == "softmax":
            return self._by_threshold(f"{scores[1]} - {scores[0]}")
        return self._by_threshold(scores[label if link == "identity" else 0])

    def _by_threshold(self, score: str) -> str:
        """`score` is the chance of the threshold's class, or else the log-odds of the second."""
        (label, _), bar, sign = self._threshold, self._threshold.bar, ">="
        if self._formula.link != "identity":
            bar = float(logit(bar)) if bar > 0 else -1e300
            bar, sign = (bar, ">=") if label else (-bar, "<=")
        results = f"THEN {self.labels[label]} ELSE {self.labels[1 - label]}"
        return f"CASE WHEN {score} {sign} {self._dialect.number(bar)} {results} END"

    def _likeliest(self, scores: list[str], results: list[str]) -> str:
        if len(scores) == 1:
            return results[0]
        bar = f"{self._greatest(scores)} - {_TIE}"
        cases = [
            f"WHEN {s} >= {bar} THEN {result}" for s, result in zip(scores, results, strict=True)
        ]
        return "CASE\n" + inset("\n".join([*cases[:-1], f"ELSE {results[-1]}"])) + "\nEND"

    def _greatest(self, values: list[str]) -> str:
        """SQLite's functions take about a hundred arguments."""
        if len(values) > 100:
            values = [self._greatest(values[::2]), self._greatest(values[1::2])]
        return f"{self._dialect.greatest}({', '.join(values)})"

    def _chances(self, scores: list[str]) -> list[str]:
        """PostgreSQL takes an EXP that is too small for a double as an error."""
        greatest, sharpness = self._dialect.greatest, self._formula.sharpness
        scores = ["0", *scores] if self._formula.link == "logistic" else scores
        top, times = (
            self._greatest(scores),
            f" * {self._dialect.number(sharpness)}" * (sharpness != 1),
        )
        odds = [f"EXP({greatest}(-700, ({score} - {top}){times}))" for score in scores]
        return [f"{own} / ({' + '.join(odds)})" for own in odds]

    def _median(self) -> str:
        """The lowest guess that has half of the say at or below it."""
        says, members, number = self._formula.says, self._formula.members, self._dialect.number
        assert says is not None
        listed = ", ".join(
            f"({at}, {number(estimator_weight)})"
            for at, estimator_weight in enumerate(says.tolist())
        )
        cases = [
            f"WHEN {at} THEN {self._value(m, self._trees[at], 0)}" for at, m in enumerate(members)
        ]
        guess = (
            "CAST(CASE says.tree\n" + inset("\n".join(cases)) + f"\nEND AS {self._dialect.real})"
        )
        guesses = select([f"{guess} AS guess", "says.say"], "says")
        so_far = ["g.guess", "SUM(g.say) OVER (ORDER BY g.guess) AS so_far"]
        ranked = select(so_far, f"{nested(guesses)} AS g")
        query = select(["MIN(r.guess)"], f"{nested(ranked)} AS r")
        half = number(says.sum() * (0.5 - 1e-12))
        return nested(
            f"WITH says(tree, say) AS (VALUES {listed})\n{query}\nWHERE r.so_far >= {half}"
        )

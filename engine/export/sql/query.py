"""`to_sql`: a fitted model as one SELECT."""

from collections.abc import Mapping
from itertools import count

from engine.data.cells.text import label_of
from engine.data.reading.notes import quote
from engine.errors import InputError
from engine.export.formulas import exported_formula, exported_segment_tree
from engine.export.sql import stages, subqueries
from engine.export.sql.cleaning import Cleaning
from engine.export.sql.decisions import Decisions
from engine.export.sql.dialects import DIALECTS, dialect_named
from engine.export.sql.dialects.base import LINE_BREAK, Dialect
from engine.export.sql.joins import TableName, path_of, second_table_paths
from engine.export.sql.layout import case, nested, select
from engine.export.sql.scores import FormulaWriter, ScoreWriter, outputs_of
from engine.export.sql.segments import segment_name, segment_number
from engine.export.sql.trees import SplitTests, TreeWriter
from engine.export.users_text import free_name
from engine.inspection.chosen_segments import segment_names_of
from engine.inspection.segments import merge_agreeing_leaves
from engine.models.base import Estimator
from engine.models.formula import spreads_missing_rows
from engine.models.threshold import threshold_of

_SCORES = "s"  # the name of the subquery that computes the scores
_CLEANINGS: dict[Dialect, type[Cleaning]] = {
    DIALECTS["sqlite"]: subqueries.SQLiteCleaning,
    DIALECTS["duckdb"]: subqueries.DuckDBCleaning,
    DIALECTS["postgresql"]: subqueries.PostgreSQLCleaning,
    DIALECTS["mysql"]: stages.MySQLCleaning,
    DIALECTS["sqlserver"]: stages.SQLServerCleaning,
    DIALECTS["snowflake"]: stages.SnowflakeCleaning,
    DIALECTS["bigquery"]: stages.ExceptingCleaning,
    DIALECTS["databricks"]: stages.ExceptingCleaning,
}


def to_sql(
    model: Estimator,
    table: str | tuple[str, ...] = "t",
    dialect: str = "sqlite",
    *,
    probabilities: bool = False,
    segment: bool = False,
    joined: Mapping[str, str | tuple[str, ...]] | None = None,
) -> str:
    """Write a fitted model as one SELECT of every column of a table, and `prediction`.

    The columns may be typed or hold text. The query reads each cell as the training file was read,
    and stops with an error at a cell that it cannot read. It computes the model's derived columns
    from the table's own, and joins any second table that the model needs.

    Parameters
    ----------
    model : estimator
        A fitted model of this package. In a stack, any scikit-learn model must be a linear one.
    table : str or tuple of str, default="t"
        The table's name. For a table in a schema, give the pair of their names.
    dialect : str, default="sqlite"
        The database that will run the query: "sqlite", "duckdb", "postgresql", "mysql" (also for
        MariaDB), "sqlserver", "snowflake", "bigquery" or "databricks".
    probabilities : bool, default=False
        Whether to add a column with a classifier's probability of each class.
    segment : bool, default=False
        Whether to add `segment`, the number that a scored file gives the row, and `segment_name` if
        any segment has a name. The model must be a single tree, or one that the app saved with its
        segments.
    joined : mapping, optional
        The name that a second table has in the database, by the name that the model has for it, as
        in `{"regions.csv": "regions"}`. By default it is that name without its file ending.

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
    writer = _QueryWriter(model, table, chosen_dialect, segment, joined)
    query = writer.with_probabilities() if probabilities and writer.labels else writer.plain()
    if chosen_dialect.setup:
        query = query.replace(
            "\n", f" /* For speed, first run: {chosen_dialect.setup[:-1]} */\n", 1
        )
    if (most := chosen_dialect.max_query_bytes) and (size := len(query.encode())) > most:
        raise InputError(
            f"This model’s query has {size:,} bytes, and the limit for {chosen_dialect.title} is "
            f"{most:,}. Use fewer or smaller trees."
        )
    return query.replace(LINE_BREAK, "\n")


def _quoted_path(dialect: Dialect, table: TableName) -> str:
    return ".".join(map(dialect.table_name, path_of(table)))


def _second_tables(
    model: Estimator, table: TableName, dialect: Dialect, joined: Mapping[str, TableName] | None
) -> dict[str, str]:
    """Return the second tables' quoted names. Refuse a default name that another table has too."""
    paths = second_table_paths(model.schema_.choices.steps, joined)
    taken = [tuple(map(dialect.identity, path)) for path in (path_of(table), *paths.values())]
    for name, path in zip(paths, taken[1:], strict=True):
        if taken.count(path) > 1 and name not in (joined or {}):
            raise InputError(
                f"The second table {quote(name)} would be read from {quote(paths[name][0])}, as "
                "another table is. Say where it is with joined."
            )
    return {name: _quoted_path(dialect, path) for name, path in paths.items()}


class _QueryWriter:
    """Writes the query for one model, table and dialect."""

    def __init__(
        self,
        model: Estimator,
        table: TableName,
        dialect: Dialect,
        segment: bool,
        joined: Mapping[str, TableName] | None,
    ) -> None:
        self._model, self._table, self._dialect = model, _quoted_path(dialect, table), dialect
        self._formula = exported_formula(model)
        self._segment_tree = exported_segment_tree(model) if segment else None
        second_tables = _second_tables(model, table, dialect, joined)
        self._cleaning = _CLEANINGS[dialect](model, self._table, dialect, second_tables)
        self._columns = SplitTests(self._cleaning, model.schema_, self._cleaning.cell)
        self._writer = FormulaWriter(self._formula, self._columns)
        self._inputs = [*(column.name for column in model.schema_.columns), *self._cleaning.inputs]
        self._taken = set(map(dialect.identity, self._inputs))
        self.labels = list(map(dialect.label, getattr(model, "classes_", ())))
        self._decisions = Decisions(dialect, self.labels, self._formula.link, threshold_of(model))

    def _new_name(self, name: str) -> str:
        """Name an added column so that the database tells it from every other."""
        dialect, name = self._dialect, free_name(name, self._inputs)
        names = (dialect.shortened(name, f"_{n}" if n > 1 else "") for n in count(1))
        name = next(one for one in names if dialect.identity(one) not in self._taken)
        self._taken.add(dialect.identity(name))
        return dialect.name(name)

    def plain(self) -> str:
        """Write the query that adds no probabilities."""
        prediction = {self._new_name("prediction"): self._writer.using(self._prediction)}
        return self._cleaning.select(prediction | self._segments())

    def _segments(self) -> dict[str, str]:
        """Write the columns of the segment, by their names, if they were asked for."""
        if self._segment_tree is None:
            return {}
        number = segment_number(self._segment_tree, self._columns)
        found = {self._new_name("segment"): number}
        if names := segment_names_of(self._model):
            found[self._new_name("segment_name")] = segment_name(number, names, self._cleaning)
        return found

    def _prediction(self, scores: ScoreWriter) -> str:
        """Write the prediction as one expression, in the simplest form that the model allows."""
        formula, decisions = self._formula, self._decisions
        if not self.labels:
            return outputs_of(formula, [scores.score(0)], self._dialect)[0]
        if self._is_one_plain_tree:
            tree = formula.members[0].tree
            tree, decided = merge_agreeing_leaves(tree, self._model.decide(tree.value))
            return TreeWriter(tree, scores.columns).choice([self.labels[at] for at in decided])
        if (output := decisions.deciding_output) is not None:
            return decisions.by_threshold(scores.score(output))
        every_score = [scores.score(output) for output in range(len(formula.start))]
        return self._cleaning.with_names(every_score, decisions.by_scores)

    def with_probabilities(self) -> str:
        """Write the query that adds the prediction and each class's probability.

        Raw scores stay as columns of the result, since SQLite cannot drop a column from `*`.
        """
        dialect, link = self._dialect, self._formula.link
        classes = list(map(label_of, self._model.classes_))
        kind = "probability" if link == "identity" else "score"
        names = [self._new_name(f"{kind}_{c}") for c in classes[-len(self._formula.start) :]]
        values = {name: self._writer.score(output) for output, name in enumerate(names)}
        inner = self._cleaning.select(values | self._segments())
        scores = [f"{_SCORES}.{name}" for name in names]
        prediction = f"{self._decisions.by_scores(scores)} AS {self._new_name('prediction')}"
        items = [f"{_SCORES}.*", prediction]
        if link != "identity":
            probabilities = zip(outputs_of(self._formula, scores, dialect), classes, strict=True)
            items += [f"{sql} AS {self._new_name(f'probability_{c}')}" for sql, c in probabilities]
        query = select(items, f"{nested(inner + dialect.fence)} AS {_SCORES}")
        if not dialect.allows_duplicate_columns:
            return query
        # In a table that was scored before, the old scores would be taken for the new ones.
        failure = dialect.failure("The table already has a column like", dialect.text(names[0]))
        is_taken = f"NOT {dialect.lacks_columns(self._table, names)}"
        return f"{query}\nWHERE {case([(is_taken, failure)], '1')} = 1"

    @property
    def _is_one_plain_tree(self) -> bool:
        members = self._formula.members
        is_direct = self._formula.link == "identity"
        return is_direct and len(members) == 1 and not spreads_missing_rows(members[0].tree)

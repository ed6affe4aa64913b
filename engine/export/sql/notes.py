"""What someone who runs an exported query needs to know, for the page and for the file's top."""

from collections.abc import Mapping, Sequence
from textwrap import wrap

from engine.data.preparing.sources import Lineage
from engine.data.preparing.steps import Join
from engine.data.reading.notes import examples, list_in_words, quote
from engine.data.schema import Schema
from engine.export.sql.checking import SQLCheck
from engine.export.sql.dialects import Dialect
from engine.export.sql.dialects.staged import StagedDialect
from engine.export.sql.joins import TableName, second_table_paths
from engine.export.sql.times import can_repeat
from engine.models.base import Estimator
from engine.problem.problem import Problem
from engine.problem.provenance import provenance_of
from engine.render.problem_text import scope_notes

_ABOUT_STEPS = (
    "The table needs the training file’s own columns. The query makes the model’s derived and "
    "joined columns from them."
)


def query_limitations(
    schema: Schema,
    check: SQLCheck,
    headers: dict[str, str],
    joined: Mapping[str, TableName] | None = None,
) -> list[str]:
    """Describe what the reader did to the training file that the query cannot repeat.

    Also say which second tables the query reads. `joined` is that of `to_sql`.
    """
    found, lineage = [], Lineage(schema.choices)
    names = [column.name for column in schema.columns]
    read = {name: lineage.sources.get(name) for name in lineage.involved(names)}
    if dates := [
        name
        for name, choices in read.items()
        if choices and choices.kind == "date" and not all(map(can_repeat, choices.written.formats))
    ]:
        found.append(
            f"SQL reads month names only in English, so the query stops at the dates in "
            f"{examples(dates)}. Store them as dates, or use the Python function."
        )
    elif check.stop:
        found.append(
            f"The query stops at a cell that only the reader understands. {check.stop}. Store "
            "that column with its own type, or use the Python function."
        )
    if renamed := [
        quote(name) for name in lineage.raw_columns(names) if headers.get(name, name) != name
    ]:
        found.append(
            f"The query uses the column names that the app shows. Your file does not name "
            f"{list_in_words(renamed)} exactly so. Set the names when you load it."
        )
    paths = second_table_paths(schema.choices.steps, joined)
    for step in (step for step in lineage.steps_for(names) if isinstance(step, Join)):
        found.append(
            f"If the model uses a column of {quote(step.table)}, the query joins that table on "
            f"{quote(step.key)}. Load it as {quote('.'.join(paths[step.table]))}."
        )
    return found


def dialect_limitations(dialect: Dialect, model: Estimator) -> list[str]:
    """Describe what someone who runs this model's query in this database needs to know."""
    found = list(dialect.notes)
    if isinstance(dialect, StagedDialect):
        columns = model.schema_.columns
        if spelt := [one.name for one in columns if len(model._spellings_of(one.name)) > 1]:
            found.append(
                f"The query names its columns as LightGBM does, with underscores for any spaces: "
                f"{examples(spelt)}."
            )
        if durations := [one.name for one in columns if one.scale == "duration"]:
            found.append(
                f"The query cannot read an interval type. Store {examples(durations)} as text, "
                "such as 3 days 02:00:00."
            )
    return found


def sql_file(
    query: str, dialect: Dialect, problem: Problem, limits: Sequence[str], model: Estimator
) -> str:
    """Return the text of a file that holds the query, below comments on how to use it."""
    provenance = provenance_of(model)
    lines = [
        f"Predicts {quote(problem.predicted_name)}.",
        *([provenance.sentence] if provenance else []),
        *scope_notes(problem),
        "Columns may be typed or hold text. Each cell is read as the training file was, and a cell "
        "that cannot be read stops the query.",
        *([_ABOUT_STEPS] if model.schema_.choices.steps else []),
        *dialect_limitations(dialect, model),
        *limits,
    ]
    comments = [f"-- {part}" for line in lines for part in wrap(" ".join(line.split()), 76)]
    return "\n".join([*comments, *filter(None, [dialect.setup]), f"{query};\n"])
